#include "dwarf/lines.h"
#include "program/range_map.h"
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void sources_match_by_whole_components(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *path, *suffix;
        bool matches;
    } rows[] = {
        {"/src/shop/cart.cc", "cart.cc", true},
        {"/src/shop/cart.cc", "shop/cart.cc", true},
        {"/src/shop/cart.cc", "./shop/cart.cc", true},
        {"/src/shop/cart.cc", "/src/shop/cart.cc", true},
        {"/src/build/../shop/cart.cc", "src/shop/cart.cc", true},
        {"./build/../shop/cart.cc", "../shop/cart.cc", true},
        {"/src/shop/cart.cc", "art.cc", false},
        {"/src/shop/cart.cc", "hop/cart.cc", false},
        {"/src/shop/cart.cc", "/shop/cart.cc", false},
        {"/src/shop/../cart.cc", "shop/cart.cc", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (cxp_source_matches(rows[i].path, rows[i].suffix) != rows[i].matches)
            fail_msg("%s, %s", rows[i].path, rows[i].suffix);
}

/* The rule of cxp_range_map_new(), applied the slow way. */
static const CxpMapped *holder_of(const GArray *entries, uint64_t addr)
{
    const CxpMapped *best = NULL;
    for (guint i = 0; i < entries->len; i++) {
        const CxpMapped *entry = &g_array_index(entries, CxpMapped, i);
        if (cxp_range_holds(entry->range, addr) && (!best || entry->range.start > best->range.start))
            best = entry;
    }
    return best;
}

static void overlapping_ranges_go_to_the_innermost_then_the_first(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint64_t round = 0; round < 2000; round++) {
        g_autoptr(GArray) entries = g_array_new(false, false, sizeof(CxpMapped));
        for (uint64_t value = 0; value < round % 12; value++) {
            uint64_t start = g_rand_int_range(random, 0, 20);
            CxpMapped entry = {{start, start + g_rand_int_range(random, 1, 12)}, value};
            g_array_append_val(entries, entry);
        }
        g_autoptr(GArray) reordered = g_array_copy(entries);
        g_autoptr(GArray) map = cxp_range_map_new(reordered);
        for (uint64_t addr = 0; addr < 34; addr++) {
            const CxpMapped *holder = holder_of(entries, addr);
            uint64_t value = UINT64_MAX;
            assert_int_equal(cxp_range_map_find(map, addr, &value), holder != NULL);
            assert_int_equal(value, holder ? holder->value : UINT64_MAX);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sources_match_by_whole_components),
        cmocka_unit_test(overlapping_ranges_go_to_the_innermost_then_the_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
