/* Demangling, symbols' suffixes, other forms of a name, globs and filters. */
#include "base/error.h"
#include "name/demangle.h"
#include "name/distance.h"
#include "name/filter.h"
#include "name/glob.h"
#include "name/qualified.h"
#include "name/symbol.h"
#include <fnmatch.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define LEGACY_RUST "_ZN42_$LT$a..cold$u20$as$u20$b..part..Debug$GT$3fmt17h0123456789abcdefE"

/* Takes over @found. */
static void expect_text(const char *input, char *found, const char *expected)
{
    if (g_strcmp0(found, expected) != 0)
        fail_msg("%s: '%s', not '%s'", input, found, expected);
    g_free(found);
}

static void demangles_in_each_style(void **state G_GNUC_UNUSED)
{
    static const char *const rows[][4] = {
        {"_ZNK2ns1A1fIiEEvT_.cold", "ns::A::f<int>", "ns::A::f<int>(int) const",
         "void ns::A::f<int>(int) const [clone .cold]"},
        {"_Z1fi@@V1", "f", "f(int)", "f(int)@@V1"},
        {LEGACY_RUST ".llvm.7", "<a::cold as b::part::Debug>::fmt", "<a::cold as b::part::Debug>::fmt",
         "<a::cold as b::part::Debug>::fmt"},
        {"_RINvCs1234_5depot7measurehEB2_", "depot::measure::<u8>", "depot::measure::<u8>", "depot::measure::<u8>"},
        {"main", NULL, NULL, NULL},
        {"_ZN1", NULL, NULL, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        for (CxpNameStyle style = CXP_NAME_SHORT; style <= CXP_NAME_FULL; style++)
            expect_text(rows[i][0], cxp_demangle(rows[i][0], style), rows[i][1 + style]);
}

static void long_symbols_are_demangled_up_to_the_limit(void **state G_GNUC_UNUSED)
{
    g_autofree char *word = g_strnfill(5000, 'x');
    g_autofree char *symbol = g_strconcat("_Z5000", word, "v", NULL);
    expect_text("a long word", cxp_demangle(symbol, CXP_NAME_SHORT), word);

    g_autofree char *pointers = g_strnfill(CXP_MAX_MANGLED_BYTES - 10, 'P');
    g_autofree char *deep = g_strconcat("_Z1f", pointers, "i", NULL);
    assert_null(cxp_demangle(deep, CXP_NAME_FULL));
}

static void a_symbol_that_spells_an_endless_name_is_given_up(void **state G_GNUC_UNUSED)
{
    /* Each parameter is a pair of the one before it. */
    g_autoptr(GString) symbol = g_string_new("_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        g_string_append_printf(symbol, "S_IS%c_S%c_E", *digit, *digit);
    assert_null(cxp_demangle(symbol->str, CXP_NAME_FULL));
    expect_text(symbol->str, cxp_demangle(symbol->str, CXP_NAME_SHORT), "f");
}

static void suffixes_give_a_role(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *stem, *suffix;
        CxpSymbolRole role;
    } rows[] = {
        {"f", "", CXP_ROLE_PLAIN},
        {"f", "@@V1.2", CXP_ROLE_PLAIN},
        {"runtime.main", "", CXP_ROLE_PLAIN},
        {"os.File.destroy", "", CXP_ROLE_PLAIN},
        {".cold", "", CXP_ROLE_PLAIN},
        {LEGACY_RUST, "", CXP_ROLE_PLAIN},
        {LEGACY_RUST, ".llvm.7", CXP_ROLE_RENAMED},
        {"f", ".0", CXP_ROLE_RENAMED},
        {"f", ".lto_priv.0", CXP_ROLE_RENAMED},
        {"f", ".avx2.1", CXP_ROLE_VARIANT},
        {"_Z1fv", ".sse4.2.0", CXP_ROLE_VARIANT},
        {"f", ".resolver", CXP_ROLE_RESOLVER},
        {"_ZN1a1fEv", ".constprop.0.isra.0", CXP_ROLE_CLONE},
        {"f", ".part.0.constprop.0", CXP_ROLE_PART},
        {"_Z1fv", ".resume", CXP_ROLE_PART},
        {"f", ".isra.0.cold", CXP_ROLE_COLD},
        {"_ZThn8_N4Pipe5writeEi", "", CXP_ROLE_THUNK},
        {"_ZTv0_n24_N1AD1Ev", ".cold", CXP_ROLE_COLD},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *symbol = g_strconcat(rows[i].stem, rows[i].suffix, NULL);
        if (cxp_symbol_role(symbol) != rows[i].role || cxp_symbol_stem_length(symbol) != strlen(rows[i].stem))
            fail_msg("%s: role %d, stem of %zu", symbol, cxp_symbol_role(symbol), cxp_symbol_stem_length(symbol));
    }
}

static void symbols_give_base_names_and_targets(void **state G_GNUC_UNUSED)
{
    static const char *const rows[][3] = {
        {"parse.isra.0", "parse", NULL},
        {"_ZN4RingIiLi4EED2Ev", "~Ring", NULL},
        {"_ZSt3maxIiERKT_S2_S2_", "max<int>", NULL},
        {"_ZltIiEb1AT_", "operator< <int>", NULL},
        {"_ZNK4Grid5labelB5cxx11Ev", "label", NULL},
        {"_ZThn8_N4Pipe5writeEi", "write", "_ZN4Pipe5writeEi"},
        {"_ZTv0_n24_N1AD1Ev", "~A", "_ZN1AD1Ev"},
        {"_ZTch0_v0_n24_N1A4copyEv", "copy", "_ZN1A4copyEv"},
        {"_ZThn8", "_ZThn8", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        expect_text(rows[i][0], cxp_symbol_base_name(rows[i][0]), rows[i][1]);
        expect_text(rows[i][0], cxp_symbol_thunk_target(rows[i][0]), rows[i][2]);
    }
}

static void names_give_their_other_forms(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *name, *bare, *last, *identifier;
        bool is_templated;
    } rows[] = {
        {"__libc_start", "__libc_start", "__libc_start", "__libc_start", false},
        {"shop::Cart::add(std::vector<int>)", "shop::Cart::add", "add", "shop_Cart_add", false},
        {"void Ring<int, 8>::push[abi:x]<long>(long) const", "Ring::push", "push", "Ring_push", true},
        {"std::ostream::flush()", "std::ostream::flush", "flush", "std_ostream_flush", true},
        {"Grid::~Grid", "Grid::~Grid", "~Grid", "Grid_dtor", false},
        {"~Grid", "~Grid", "~Grid", "Grid_dtor", false},
        {"Grid::operator+=", "Grid::operator+=", "operator+=", "Grid_operator_add_assign", false},
        {"operator<<(A, int)", "operator<<", "operator<<", "operator_shl", false},
        {"A::operator bool() const", "A::operator bool", "operator bool", "A_operator_bool", false},
        {"(anonymous namespace)::f", "(anonymous namespace)::f", "f", "f", false},
        {"f(int)::{lambda(int)#2}::operator()", "f::{lambda(int)#2}::operator()", "operator()",
         "f_lambda_2_operator_call", false},
        {"virtual thunk to A::f()", "virtual thunk to A::f", "f", "thunk_A_f", false},
        {"<a::B as c::D>::fmt", "a::B::fmt", "fmt", "a_B_fmt", false},
        {"größe", "größe", "größe", "gr_e", false},
        {"大小", "大小", "大小", "function", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        expect_text(rows[i].name, cxp_name_without_templates(rows[i].name), rows[i].bare);
        expect_text(rows[i].name, cxp_name_last_part(rows[i].name), rows[i].last);
        expect_text(rows[i].name, cxp_name_identifier(rows[i].name), rows[i].identifier);
        if (cxp_name_is_templated(rows[i].name) != rows[i].is_templated)
            fail_msg("%s: wrong about its templates", rows[i].name);
    }
}

static char *random_text(GRand *random, const char *const *pieces, int count)
{
    GString *text = g_string_new(NULL);
    for (int left = g_rand_int_range(random, 0, 7); left > 0; left--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, count)]);
    return g_string_free(text, false);
}

static void globs_agree_with_fnmatch(void **state G_GNUC_UNUSED)
{
    static const char *const globs[] = {"a", "b", "*", "*", "?", "[ab]", "[!a]", "[a-c]", "[]a]", "\\*", "\\a"};
    static const char *const letters[] = {"a", "a", "b", "c", "*", "]"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 100000; i++) {
        g_autofree char *glob = random_text(random, globs, G_N_ELEMENTS(globs));
        g_autofree char *text = random_text(random, letters, G_N_ELEMENTS(letters));
        if (cxp_glob_matches(glob, text) != (fnmatch(glob, text, 0) == 0))
            fail_msg("'%s' on '%s'", glob, text);
    }
}

static void filters_combine_globs(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *filter, *name, *other_name;
        bool matches;
    } rows[] = {
        {"!_*", "_start", NULL, false},
        {"!!_*", "_start", NULL, true},
        {"add", "probe_app:add", "add", true},
        {"!add", "probe_app:add", "add", false},
        {"probe_app:* & !add", "probe_app:sub", "sub", true},
        {"a* | b* & *z", "ab", NULL, true},
        {"(a* | b*) & *z", "ab", NULL, false},
        {"!(a* | b*)", "c", NULL, true},
        {"[!a]dd", "odd", NULL, true},
        {"*operator&&|x", "A::operator&&", NULL, true},
        {"(*::operator())", "A::operator()", NULL, true},
        {"*operator[]", "A::operator[]", NULL, true},
        {"(anonymous namespace)::*", "(anonymous namespace)::f", NULL, true},
        {"f<int&>", "f<int&>", NULL, true},
        {"f[abi:cxx11]", "f[abi:cxx11]", NULL, true},
        {"a\\|b", "a|b", NULL, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(CxpFilter) filter = cxp_filter_new(rows[i].filter, NULL);
        if (!filter || cxp_filter_matches(filter, rows[i].name, rows[i].other_name) != rows[i].matches)
            fail_msg("'%s' on '%s'", rows[i].filter, rows[i].name);
    }
}

static void filters_rule_out_symbols_without_demangling(void **state G_GNUC_UNUSED)
{
    g_autoptr(CxpFilter) filter = cxp_filter_new("*Cart::* & !*add | std::basic_ostream*", NULL);
    assert_true(cxp_filter_may_match_symbol(filter, "_ZNSoC1Ev"));
    g_autoptr(CxpFilter) narrow = cxp_filter_new("*Cart::* & !*add", NULL);
    assert_true(cxp_filter_may_match_symbol(narrow, "_ZN4Cart5totalEv"));
    assert_false(cxp_filter_may_match_symbol(narrow, "_ZN4Till5totalEv"));
}

static void filters_read_functions_as_probe_points_do(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *filter, *name;
        bool matches;
    } rows[] = {
        {"add", "shop::Cart::add", true},
        {"Cart::*", "shop::Cart::add", true},
        {"shop*", "shop::Cart::add", true},
        {"Cart", "shop::Cart::add", false},
        {"Cart::* & !add", "shop::Cart::add", false},
        {"std::vector::size", "std::vector<int, std::allocator<int> >::size", true},
        {"vector<size_t>::size", "std::vector<unsigned long, A>::size", true},
        {"std::wstring::size", "std::basic_string<wchar_t, std::char_traits<wchar_t>, std::allocator<wchar_t> >::size",
         true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(CxpFilter) filter = cxp_filter_new(rows[i].filter, NULL);
        if (!filter || cxp_filter_matches_function(filter, rows[i].name) != rows[i].matches)
            fail_msg("'%s' on '%s'", rows[i].filter, rows[i].name);
    }
}

static void distance_counts_typing_slips(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *a, *b;
        unsigned distance;
    } rows[] = {
        {"total", "Total", 0}, {"total", "totla", 1}, {"total", "toal", 1},   {"total", "tutal", 1},
        {"total", "otatl", 2}, {"", "ab", 2},         {"total", "amount", 3}, {"total", "total_price", 3},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        CxpSlice a = cxp_slice(rows[i].a), b = cxp_slice(rows[i].b);
        if (cxp_name_distance(a, b, 2) != rows[i].distance || cxp_name_distance(b, a, 2) != rows[i].distance)
            fail_msg("'%s' and '%s'", rows[i].a, rows[i].b);
    }
}

static void bad_filters_are_refused(void **state G_GNUC_UNUSED)
{
    g_autofree char *deep = g_strnfill(100000, '(');
    const char *const rows[] = {"", "a|", "&a", "(a", "a)", "a!b", "!", deep};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(CxpFilter) filter = cxp_filter_new(rows[i], &error);
        if (!g_error_matches(error, CXP_ERROR, rows[i] == deep ? CXXPROBE_ERROR_LIMIT : CXXPROBE_ERROR_SYNTAX))
            fail_msg("'%.20s' was not refused as it should be", rows[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(demangles_in_each_style),
        cmocka_unit_test(long_symbols_are_demangled_up_to_the_limit),
        cmocka_unit_test(a_symbol_that_spells_an_endless_name_is_given_up),
        cmocka_unit_test(suffixes_give_a_role),
        cmocka_unit_test(symbols_give_base_names_and_targets),
        cmocka_unit_test(names_give_their_other_forms),
        cmocka_unit_test(globs_agree_with_fnmatch),
        cmocka_unit_test(filters_combine_globs),
        cmocka_unit_test(filters_rule_out_symbols_without_demangling),
        cmocka_unit_test(filters_read_functions_as_probe_points_do),
        cmocka_unit_test(distance_counts_typing_slips),
        cmocka_unit_test(bad_filters_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
