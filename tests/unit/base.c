#include "base/needles.h"
#include "base/reader.h"
#include "base/sort.h"
#include "base/string_table.h"
#include "base/workers.h"
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>

#include <cmocka.h>

static void take_stays_inside_the_bytes(void **state G_GNUC_UNUSED)
{
    static const uint8_t data[8];
    static const struct {
        const char *name;
        uint64_t start, count;
        bool fails;
    } rows[] = {
        {"up to the last byte", 4, 4, false}, {"nothing at the end", 8, 0, false},
        {"one byte too many", 4, 5, true},    {"a length that would wrap", 4, UINT64_MAX, true},
        {"a start past the end", 9, 0, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        CxpReader reader = cxp_reader_at((CxpBytes){data, sizeof data}, rows[i].start);
        cxp_reader_take(&reader, rows[i].count);
        if (reader.failed != rows[i].fails || cxp_reader_left(&reader) != 0)
            fail_msg("%s", rows[i].name);
    }
}

static void numbers_are_read_as_leb128(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *name, *bytes;
        size_t size;
        int64_t value;
        bool is_signed, fails;
    } rows[] = {
        {"one byte", "\x7f", 1, 127, false, false},
        {"two bytes", "\xb9\x64", 2, 12857, false, false},
        {"negative", "\x80\x7f", 2, -128, true, false},
        {"the sign bit of a longer one", "\xff\x00", 2, 127, true, false},
        {"padded past 64 bits", "\x81\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00", 12, 1, false, false},
        {"cut short", "\x80\x80", 2, 0, false, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        CxpReader reader = cxp_reader_at((CxpBytes){(const uint8_t *)rows[i].bytes, rows[i].size}, 0);
        if ((int64_t)cxp_reader_leb(&reader, rows[i].is_signed) != rows[i].value || reader.failed != rows[i].fails)
            fail_msg("%s", rows[i].name);
    }
}

enum {
    JOBS = 1000,
    LAST_GOOD_JOB = 600
};

static bool count_job(void *data, size_t index, unsigned worker)
{
    ((atomic_uint *)data)[MIN(index, JOBS)]++;
    return index <= LAST_GOOD_JOB && worker < cxp_workers_count();
}

static void jobs_run_once_each_until_one_fails(void **state G_GNUC_UNUSED)
{
    static atomic_uint runs[JOBS + 1];
    cxp_workers_run(SIZE_MAX, count_job, runs);
    for (size_t i = 0; i <= LAST_GOOD_JOB + 1; i++)
        assert_int_equal(runs[i], 1);
    assert_int_equal(runs[JOBS], 0);
}

static char *random_text(GRand *random, int length)
{
    char *text = g_strnfill((gsize)length, 'a');
    for (int i = 0; i < length; i++)
        text[i] = g_rand_boolean(random) ? 'a' : 'b';
    return text;
}

static void needles_are_found_where_strstr_finds_them(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < 40; i++)
        g_ptr_array_add(texts, random_text(random, CXP_MIN_NEEDLE_BYTES + i % 5));
    g_autoptr(CxpNeedles) needles = cxp_needles_new(texts);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(guint));
    for (int round = 0; round < 300; round++) {
        g_autofree char *haystack = random_text(random, round % 20);
        cxp_needles_find(needles, haystack, found);
        uint64_t got = 0, wanted = 0;
        for (guint i = 0; i < found->len; i++)
            got |= UINT64_C(1) << g_array_index(found, guint, i);
        for (guint i = 0; i < texts->len; i++)
            wanted |= (uint64_t)(strstr(haystack, texts->pdata[i]) != NULL) << i;
        assert_int_equal(got, wanted);
    }
}

static int compare_high_halves(const void *a, const void *b)
{
    return cxp_compare(*(const uint64_t *)a >> 32, *(const uint64_t *)b >> 32);
}

static void sorting_keeps_equal_items_in_order(void **state G_GNUC_UNUSED)
{
    static const guint counts[] = {0, 1, 2048, 2049, 4097, 30001};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        g_autoptr(GArray) items = g_array_new(false, false, sizeof(uint64_t));
        for (guint k = 0; k < counts[i]; k++)
            g_array_append_vals(items, &(uint64_t){(uint64_t)g_rand_int_range(random, 0, 500) << 32 | k}, 1);
        g_autoptr(GArray) wanted = g_array_copy(items);
        g_array_sort(wanted, compare_high_halves);
        cxp_sort_array(items, compare_high_halves);
        for (guint k = 0; k < counts[i]; k++)
            assert_int_equal(g_array_index(items, uint64_t, k), g_array_index(wanted, uint64_t, k));
    }
}

/* The table is searched in parts of 2 MiB, so the text is put at each place around the first seam. */
static void strings_are_found_across_the_seams_of_a_table(void **state G_GNUC_UNUSED)
{
    static const char needle[] = {'n', 'e', 'e', 'd', 'l', 'e'};
    const size_t seam = 2 << 20, size = seam + 100, start = seam - 20, end = seam + 21;
    g_autofree char *table = g_malloc0(size);
    memcpy(table + 1, "a needle", sizeof "a needle");
    for (size_t at = seam - 8; at < seam + 2; at++) {
        memset(table + start, '.', end - 1 - start);
        memcpy(table + at, needle, sizeof needle);
        if (at % 2)
            memcpy(table + seam + 10, needle, sizeof needle);
        g_autoptr(GArray) ranges =
            cxp_string_table_search((CxpBytes){(const uint8_t *)table, size}, needle, sizeof needle);
        const CxpRange wanted[] = {{1, 1 + sizeof "a needle"}, {start, end}};
        assert_int_equal(ranges->len, G_N_ELEMENTS(wanted));
        assert_memory_equal(ranges->data, wanted, sizeof wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(take_stays_inside_the_bytes),
        cmocka_unit_test(numbers_are_read_as_leb128),
        cmocka_unit_test(jobs_run_once_each_until_one_fails),
        cmocka_unit_test(needles_are_found_where_strstr_finds_them),
        cmocka_unit_test(sorting_keeps_equal_items_in_order),
        cmocka_unit_test(strings_are_found_across_the_seams_of_a_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
