/* Which functions a typed name means. */
#include "name/pattern.h"
#include "base/error.h"
#include "name/glob.h"
#include "name/symbol.h"
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

typedef struct Row {
    const char *typed, *actual;
    bool matches;
} Row;

static CxpPattern *pattern_of(const char *text)
{
    g_autoptr(GError) error = NULL;
    CxpPattern *pattern = cxp_pattern_new(text, &error);
    if (!pattern)
        fail_msg("%s: %s", text, error->message);
    return pattern;
}

static void check_signatures(const Row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(CxpPattern) pattern = pattern_of(rows[i].typed);
        if (cxp_pattern_matches_signature(pattern, rows[i].actual) != rows[i].matches)
            fail_msg("'%s' should%s match '%s'", rows[i].typed, rows[i].matches ? "" : " not", rows[i].actual);
    }
}

static void scopes_are_a_suffix(void **state G_GNUC_UNUSED)
{
    static const Row rows[] = {
        {"is_open", "std::basic_fstream<char>::is_open() const", true},
        {"std::basic_fstream::is_open", "std::basic_fstream<char>::is_open() const", true},
        {"fstream::open", "std::basic_fstream<wchar_t>::open()", false},
        {"eo::reset", "geo::reset()", false},
        {"a::geo::reset", "geo::reset()", false},
        {"geo::label", "geo::Grid::label()", false},
        {"Grid", "Grid::label()", false},
        {"geo :: Grid:: label", "geo::Grid::label()", true},
        {"virtual void ::Grid::draw() const override", "Grid::draw() const", true},
        {"::reset", "reset()", true},
        {"::reset", "geo::reset()", false},
        {"::geo::reset", "geo::reset()", true},
        {"geo::hidden", "geo::(anonymous namespace)::hidden()", true},
        {"geo::{anonymous}::hidden", "geo::(anonymous namespace)::hidden()", true},
        {"(anonymous namespace)::hidden", "geo::hidden()", false},
        {"std::basic_string::size", STRING "::size() const", true},
        {"std::string::size", STRING "::size() const", true},
        {"std::wstring::size", STRING "::size() const", false},
        {"std::vector::size", "std::__1::vector<int, std::__1::allocator<int> >::size[abi:v15007]() const", true},
        {"std::basic_ostream::flush", "std::ostream::flush()", true},
        {"basic_string::size", "mine::string::size()", false},
        {"geo::Grid::label", "geo::v2::Grid::label()", false},
        {"label[abi:cxx11]", "Grid::label[abi:cxx11]() const", true},
        {"label[abi:cxx11]", "Grid::label() const", false},
        {"Grid::Grid", "Grid::Grid(int)", true},
        {"Grid::Grid", "Grid::~Grid()", false},
        {"Ring::~Ring", "Ring<int, 4>::~Ring()", true},
        {"f::Local::run", "f(int)::Local::run()", true},
        {"f(long)::Local::run", "f(int)::Local::run()", false},
    };
    check_signatures(rows, G_N_ELEMENTS(rows));
}

static void parameters_pick_an_overload(void **state G_GNUC_UNUSED)
{
    static const Row rows[] = {
        {"Book::add(int,const char*)const", "Book::add(int, char const*) const", true},
        {"Book::add ( int n, const char * const title )", "Book::add(int, char const*)", true},
        {"add(int, char*)", "Book::add(int, char const*)", false},
        {"add(char*)", "add(char**)", false},
        {"add(char**)", "add(char*)", false},
        {"add(char* const*)", "add(char**)", false},
        {"add(int)", "add(int, int)", false},
        {"add(int) const", "Book::add(int)", false},
        {"add(int) &&", "Book::add(int) &", false},
        {"add(Book&)", "add(Book&&)", false},
        {"add()", "add(int)", false},
        {"add(void)", "add()", true},
        {"add(int)", "add", false},
        {"add(unsigned)", "add(unsigned int)", true},
        {"add(unsigned)", "add(int)", false},
        {"add(long long int)", "add(long long)", true},
        {"add(long)", "add(long long)", false},
        {"add(signed char)", "add(char)", false},
        {"add(long double)", "add(double)", false},
        {"add(std::size_t, uint8_t)", "add(unsigned long, unsigned char)", true},
        {"add(const std::string &)", "add(" STRING " const&)", true},
        {"add(struct Header *)", "add(mail::Header*)", true},
        {"add(der*)", "add(Header*)", false},
        {"add(void(*)(int))", "add(void (*)(int))", true},
        {"add(void(*)(int))", "add(void (*)(long))", false},
        {"add(int Book::*)", "add(int shop::Book::*)", true},
        {"add(const char(&)[4])", "add(char const (&) [4])", true},
        {"add(const char(&)[5])", "add(char const (&) [4])", false},
        {"add(const char*, ...)", "add(char const*, ...)", true},
        {"add(int, *)", "add(int, long, char)", true},
        {"const char *name<int>(int)", "name<int>(int)", true},
        {"static unsigned long long Book::size() const noexcept", "Book::size() const", true},
        {"decltype (f({parm#1})) g<int>(int)", "g<int>(int)", true},
        {"void (anonymous namespace)::g<int>(int)", "(anonymous namespace)::g<int>(int)", true},
        {"void (*pick<int>(int))(char)", "pick<int>(int)", true},
        {"add(int) [clone .isra.0] [clone .cold]", "add(int)", true},
    };
    check_signatures(rows, G_N_ELEMENTS(rows));
}

static void arguments_pick_an_instantiation(void **state G_GNUC_UNUSED)
{
    static const Row rows[] = {
        {"max", "std::max<int>(int const&, int const&)", true},
        {"max<int>", "std::max<long>(long const&, long const&)", false},
        {"max<int>", "max(int, int)", false},
        {"vector<int>::push_back", "std::vector<int, std::allocator<int> >::push_back(int&&)", true},
        {"vector<int>::push_back", "std::vector<int*, std::allocator<int*> >::push_back(int*&&)", false},
        {"vector<vector<int>>::clear", "std::vector<std::vector<int, A<int> >, B>::clear()", true},
        {"vector<string>::clear", "std::vector<" STRING ", B>::clear()", true},
        {"larger<unsigned long>", "larger<long unsigned int>", true},
        {"larger<const int>", "larger<int>", false},
        {"Ring<long, 8>::push", "Ring<long int, 8ul>::push(long)", true},
        {"Ring<long, 8>::push", "Ring<long, 80>::push(long)", false},
        {"Ring<long, 8>::push", "Ring<long, -8>::push(long)", false},
        {"Ring<*, 8>::push", "Ring<long, 8>::push(long)", true},
        {"f<'a', 1, ','>", "f<(char)97, true, (char)44>()", true},
        {"f<(Color)1>", "f<(Shape)1>()", false},
        {"function<void(int)>::swap", "std::function<void (int)>::swap()", true},
        {"f<A>", "f<A, &B::operator>, X<(1)<(2)> >()", true},
    };
    check_signatures(rows, G_N_ELEMENTS(rows));
}

static void operators_are_no_globs(void **state G_GNUC_UNUSED)
{
    static const Row rows[] = {
        {"operator*", "Grid::operator*()", true},
        {"operator*", "Grid::operator*=(int)", false},
        {"operator[]", "Grid::operator[](int)", true},
        {"operator ()", "Grid::operator()(int) const", true},
        {"operator()(long)", "Grid::operator()(int) const", false},
        {"operator<", "operator<<(A, int)", false},
        {"operator<", "operator< <int>(A<int>, int)", true},
        {"operator<", "operator<<int>", true},
        {"operator<<", "operator<<<int>", true},
        {"operator<<<int>", "operator<< <int>(A, int)", true},
        {"operator>", "operator><int>(A, int)", true},
        {"operator->", "P::operator->*(int)", false},
        {"operator new[]", "operator new [](unsigned long)", true},
        {"operator new", "operator new[](unsigned long)", false},
        {"operator bool", "Grid::operator bool() const", true},
        {"operator bool", "Grid::operator int() const", false},
        {"operator unsigned long", "Grid::operator long unsigned int", true},
        {"operator const char*() const", "Grid::operator char const*() const", true},
        {"operator std::string", "Grid::operator " STRING "() const", true},
        {"operator void(*)(int)", "L::operator void (*)(int)() const", true},
        {"operator\"\"_km", "operator\"\" _km(long double)", true},
        {"operator\"\"_km", "operator\"\" _m(long double)", false},
        {"operator", "Grid::operator+(int)", false},
        {"main::{lambda(int)#1}::operator()", "main::{lambda(int)#1}::operator()(int) const", true},
        {"main::{lambda(int)#1}::operator() const", "main::{lambda(int)#1}::operator()(int) const", true},
        {"main::{lambda(int)#2}::operator()", "main::{lambda(int)#1}::operator()(int) const", false},
        {"Grid::operator()", "Grid::{lambda(int)#1}::operator()(int) const", false},
    };
    check_signatures(rows, G_N_ELEMENTS(rows));
}

static void other_tools_spell_names_their_own_way(void **state G_GNUC_UNUSED)
{
    static const Row rows[] = {
        {"main::'lambda'(int)::operator()(int) const", "main::{lambda(int)#1}::operator()(int) const", true},
        {"main::'lambda0'(int)::operator()", "main::{lambda(int)#2}::operator()(int) const", true},
        {"main::'lambda0'(int)::operator()", "main::{lambda(int)#1}::operator()(int) const", false},
        {"main::'lambda'(int)::operator()", "main::{lambda(long)#1}::operator()(long) const", false},
        {"A::'unnamed'::run()", "A::{unnamed type#1}::run()", true},
        {"put<void f<int>()::Local>", "put<f<int>()::Local>()", true},
        {"put<A f<int>()::Local&>", "put<f<int>()::Local&>()", true},
        {"put<void f<int>()::Local>", "put<f<long>()::Local>()", false},
        {"add(int) const (.isra.0)", "add(int) const", true},
        {"run(struct {...})", "run(main::{lambda()#1})", true},
        {"run(struct {...})", "run(int)", false},
        {"void (*(*pick<int>(int))(long))(char)", "pick<int>(int)", true},
        {"int (&pick<int>(int)) [2][3]", "pick<int>(int)", true},
        {"operator void (A::*)() &() const", "A::operator void (A::*)() &() const", true},
        {"main::{lambda at 3:21}::operator()", "main::{lambda at 3:46}::operator()(int) const", false},
    };
    check_signatures(rows, G_N_ELEMENTS(rows));
}

static void rust_paths(void **state G_GNUC_UNUSED)
{
    static const Row rows[] = {
        {"Shelf::restock", "<depot::store::Shelf>::restock", true},
        {"<depot::store::Shelf>::restock", "depot::store::Shelf::restock", true},
        {"Shelf::fmt", "<depot::Shelf as core::fmt::Debug>::fmt", true},
        {"<Shelf as Debug>::fmt", "<depot::Shelf as core::fmt::Debug>::fmt", true},
        {"<Shelf as Display>::fmt", "<depot::Shelf as core::fmt::Debug>::fmt", false},
        {"<u32 as Debug>::fmt", "core::fmt::num::<impl core::fmt::Debug for u32>::fmt", true},
        {"<&mut [u8] as Write>::write", "<&mut [u8] as std::io::Write>::write", true},
        {"<[u8; 4: usize]>::len", "<[u8; 4]>::len", true},
        {"measure<u8>", "depot::measure::<u8>", true},
        {"measure::<u8>", "depot::measure<u32>", false},
        {"store::restock", "depot::store::{impl#0}::restock", false},
        {"{impl#0}::restock", "depot::store::{impl#0}::restock", true},
        {"<fn(u8) .> u8 as Visit>::visit", "<fn(u8) .> u8 as depot::Visit>::visit", true},
        {"depot[5f8e1a0c9d7b3e42]::audit", "depot::audit", true},
        {"main::{closure#0}", "depot::main::{closure#0}", true},
        {"main::{closure#0}", "depot::main::{closure#1}", false},
    };
    check_signatures(rows, G_N_ELEMENTS(rows));
}

/* No cheap test may rule out a symbol that matches. */
static void check_cheap_tests(const CxpPattern *pattern, const char *symbol)
{
    g_autofree char *name = cxp_symbol_base_name(symbol);
    const char *text = cxp_pattern_symbol_text(pattern);
    uint32_t key;
    if (text && !strstr(symbol, text))
        fail_msg("'%s' wants '%s' in %s", cxp_pattern_text(pattern), text, symbol);
    if (cxp_pattern_key(pattern, &key) ? key != cxp_name_key(name) : !cxp_pattern_may_match(pattern, name, symbol))
        fail_msg("'%s' rules out %s", cxp_pattern_text(pattern), symbol);
}

static void symbols_match_as_they_are_and_demangled(void **state G_GNUC_UNUSED)
{
    static const Row rows[] = {
        {"_ZN4shop4Cart3addEi", "_ZN4shop4Cart3addEi", true},
        {"_ZN4shop4Cart3addEi", "_ZN4shop4Cart3addEi.isra.0", true},
        {"_ZN4shop4Cart3addEi", "_ZN4shop4Cart3addEil", false},
        {"_ZN4shop4Cart3add*", "_ZN4shop4Cart3addEi", true},
        {"Cart::add(int)", "_ZN4shop4Cart3addEi.constprop.0.cold", true},
        {"parse", "parse.part.0", true},
        {"parse.part.0", "parse.part.0", true},
        {"parse", "parse.header", false},
        {"::open", "open", true},
        {"_Zero", "_Zero", true},
        {"main.(*Shelf).restock", "main.(*Shelf).restock", true},
        {"ad?", "_ZN4shop4Cart3addEi", true},
        {"[a-c]dd", "_ZN4shop4Cart3addEi", true},
        {"shop::*", "_ZN4shop4Cart3addEi", true},
        {"Cart::*", "_ZN4shop4Cart3addEi", true},
        {"art::*", "_ZN4shop4Cart3addEi", false},
        {"::Cart::*", "_ZN4shop4Cart3addEi", false},
        {"Cart*", "_ZN4shop4Cart3addEi", false},
        {"*Cart*", "_ZN4shop4Cart3addEi", true},
        {"*::add", "_ZN4shop4Cart3addEi", true},
        {"Cart::*(int)", "_ZN4shop4Cart3addEi", true},
        {"Cart::*(long)", "_ZN4shop4Cart3addEi", false},
        {"*operator()", "_ZNK4GridclEi", true},
        {"*operator<<", "_ZlsRK4Gridi", true},
        {"oper*", "_ZNK4GridclEi", true},
        {"operator<<", "_ZlsRK4Gridi", true},
        {"operator new[]", "_Znam", true},
        {"operator bool", "_ZNK4GridcvbEv", true},
        {"max<*", "_ZSt3maxIiERKT_S2_S2_", true},
        {"std::basic_string::basic_string", "_ZNSsC1Ev", true},
        {"std::allocator::~allocator", "_ZNSaIcED1Ev", true},
        {"std::basic_ostream<char, std::char_traits<char> >::flush()", "_ZNSo5flushEv", true},
        {"put<struct Header, size_t, std::wstring*>", "_Z3putI6HeadermPSbIwSt11char_traitsIwESaIwEEEvv", true},
        {"put<0xabcdef>", "_Z3putILi11259375EEvv", true},
        {"put<main::'lambda0'()>", "_Z3putIZ4mainEUlvE0_Evv", true},
        {"Heir::Base(int)", "_ZN4HeirCI24BaseEi", true},
        {"Pipe::write", "_ZThn8_N4Pipe5writeEi", false},
        {"non-virtual thunk to Pipe::write(int)", "_ZThn8_N4Pipe5writeEi", true},
        {"non-virtual thunk to Pipe::write(int)", "_ZN4Pipe5writeEi", false},
        {"store::audit", "_ZN5depot5store5audit17h0123456789abcdefE", true},
        {"store::audit", "_ZN5depot5store5audit17h0123456789abcdefE.llvm.42", true},
        {"depot::store::audit::h0123456789abcdef", "_ZN5depot5store5audit17h0123456789abcdefE", true},
        {"depot::store::audit::h0123456789abcdee", "_ZN5depot5store5audit17h0123456789abcdefE", false},
        {"store::measure<u8>", "_RINvNtCs1234_5depot5store7measurehEB4_", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(CxpPattern) pattern = pattern_of(rows[i].typed);
        if (cxp_pattern_matches_symbol(pattern, rows[i].actual) != rows[i].matches)
            fail_msg("'%s' should%s match %s", rows[i].typed, rows[i].matches ? "" : " not", rows[i].actual);
        if (rows[i].matches)
            check_cheap_tests(pattern, rows[i].actual);
    }
}

static void names_match_as_compilers_spell_them(void **state G_GNUC_UNUSED)
{
    static const Row rows[] = {
        {"max", "max<int>", true},
        {"larger<unsigned long>", "larger<long unsigned int>", true},
        {"operator new[]", "operator new []", true},
        {"operator delete []", "operator delete[]", true},
        {"operator unsigned long", "operator long unsigned int", true},
        {"operator ()", "operator()<int>", true},
        {"operator <", "operator< <int>", true},
        {"operator<", "operator<<(anonymous namespace)::A>", true},
        {"operator\"\" _km", "operator\"\"_km", true},
        {"~Ring", "~Ring", true},
        {"{closure#0}", "{closure#0}<u8>", true},
        {"is_op*", "is_open", true},
        {"Grid::at", "at", false},
        {"::at", "at", false},
        {"at(int)", "at", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(CxpPattern) pattern = pattern_of(rows[i].typed);
        uint32_t key;
        if (cxp_pattern_matches_name(pattern, rows[i].actual) != rows[i].matches)
            fail_msg("'%s' should%s match '%s'", rows[i].typed, rows[i].matches ? "" : " not", rows[i].actual);
        if (cxp_pattern_key(pattern, &key) && key != cxp_name_key(rows[i].actual))
            fail_msg("'%s' and '%s' have different keys", rows[i].typed, rows[i].actual);
    }
}

static void inline_namespaces_may_be_left_out(void **state G_GNUC_UNUSED)
{
    static const char *const namespaces[] = {"v2", NULL};
    g_autoptr(CxpPattern) pattern = pattern_of("geo::Grid::at(int)");
    assert_true(cxp_pattern_matches_inline(pattern, "_ZN3geo2v24Grid2atEi", namespaces));
    assert_false(cxp_pattern_matches_inline(pattern, "_ZN3geo2v34Grid2atEi", namespaces));
}

static void a_closer_match_hides_looser_namesakes(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *typed, *first, *second;
        bool second_is_hidden;
    } rows[] = {
        {"at(int)", "Grid::at(int)", "Grid::at(int) const", true},
        {"at", "Grid::at(int)", "Grid::at(int) const", false},
        {"at(int)", "Row::at(int)", "Grid::at(int) const", false},
        {"geo::Grid::at(int)", "geo::v2::Grid::at(int)", "geo::v2::Grid::at(int) const", true},
        {"V<int>::at(int)", "V<int, A>::at(int)", "V<int, A>::at(int) const", true},
        {"V<int>::at(int)", "V<int, A>::at(int)", "V<int, B>::at(int)", false},
        {"put<int>", "put<int>(int)", "put<int, int>(int, int)", true},
        {"f(Header*)", "f(Header*)", "f(mail::Header*)", true},
        {"::f", "f()", "(anonymous namespace)::f()", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(CxpPattern) pattern = pattern_of(rows[i].typed);
        g_autoptr(GPtrArray) signatures = g_ptr_array_new();
        g_ptr_array_add(signatures, (char *)rows[i].first);
        g_ptr_array_add(signatures, (char *)rows[i].second);
        g_autoptr(GHashTable) hidden = cxp_pattern_hidden(pattern, signatures);
        if (g_hash_table_contains(hidden, rows[i].first) ||
            g_hash_table_contains(hidden, rows[i].second) != rows[i].second_is_hidden)
            fail_msg("'%s' beside '%s' and '%s'", rows[i].typed, rows[i].first, rows[i].second);
    }
}

static void bad_patterns_are_refused(void **state G_GNUC_UNUSED)
{
    g_autofree char *long_glob = g_strnfill(CXP_MAX_GLOB_BYTES + 1, '?');
    const struct {
        const char *text;
        CxxprobeErrorCode code;
    } rows[] = {{" ", CXXPROBE_ERROR_SYNTAX},
                {"add(int", CXXPROBE_ERROR_SYNTAX},
                {"max<int", CXXPROBE_ERROR_SYNTAX},
                {"max<", CXXPROBE_ERROR_SYNTAX},
                {long_glob, CXXPROBE_ERROR_LIMIT}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(CxpPattern) pattern = cxp_pattern_new(rows[i].text, &error);
        if (pattern || !g_error_matches(error, CXP_ERROR, rows[i].code))
            fail_msg("'%.20s' was not refused as it should be", rows[i].text);
    }
}

static char *nested(const char *innermost, size_t depth)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < depth; i++)
        g_string_append(text, "A<");
    g_string_append(text, innermost);
    for (size_t i = 0; i < depth; i++)
        g_string_append_c(text, '>');
    return g_string_free(text, false);
}

static void deep_nesting_needs_no_deep_stack(void **state G_GNUC_UNUSED)
{
    g_autofree char *typed = nested("int", 100000);
    g_autofree char *other = nested("long", 100000);
    g_autoptr(CxpPattern) pattern = pattern_of(typed);
    assert_true(cxp_pattern_matches_signature(pattern, typed));
    assert_false(cxp_pattern_matches_signature(pattern, other));
}

/* Appends one random type in two spellings. */
static void append_type(GRand *random, GString *ours, GString *theirs, int depth)
{
    static const char *const spellings[][2] = {
        {"unsigned", "unsigned int"}, {"long unsigned int", "unsigned long"}, {"signed short", "short"},
        {"std::string", STRING},      {"struct Book", "shop::Book"},          {"int64_t", "long"},
    };
    bool is_const = g_rand_boolean(random);
    g_string_append(ours, is_const ? "const " : "");
    if (depth > 0 && g_rand_boolean(random)) {
        g_string_append(ours, "pair<");
        g_string_append(theirs, "std::pair<");
        append_type(random, ours, theirs, depth - 1);
        g_string_append(ours, ",");
        g_string_append(theirs, ", ");
        append_type(random, ours, theirs, depth - 1);
        g_string_append(ours, ">");
        g_string_append(theirs, " >");
    } else {
        int pick = g_rand_int_range(random, 0, G_N_ELEMENTS(spellings));
        g_string_append(ours, spellings[pick][0]);
        g_string_append(theirs, spellings[pick][1]);
    }
    g_string_append(theirs, is_const ? " const" : "");
    for (int stars = g_rand_int_range(random, 0, 3); stars > 0; stars--) {
        g_string_append(ours, " *");
        g_string_append(theirs, "*");
    }
}

static void random_types_match_only_themselves(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) previous = g_string_new("f<void>");
    for (int i = 0; i < 5000; i++) {
        g_autoptr(GString) ours = g_string_new("f<");
        g_autoptr(GString) theirs = g_string_new("f<");
        append_type(random, ours, theirs, i % 4);
        g_string_append(ours, ">");
        g_string_append(theirs, " >");
        const Row rows[] = {{ours->str, theirs->str, true},
                            {ours->str, previous->str, g_string_equal(theirs, previous)}};
        check_signatures(rows, G_N_ELEMENTS(rows));
        g_string_assign(previous, theirs->str);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scopes_are_a_suffix),
        cmocka_unit_test(parameters_pick_an_overload),
        cmocka_unit_test(arguments_pick_an_instantiation),
        cmocka_unit_test(operators_are_no_globs),
        cmocka_unit_test(other_tools_spell_names_their_own_way),
        cmocka_unit_test(rust_paths),
        cmocka_unit_test(symbols_match_as_they_are_and_demangled),
        cmocka_unit_test(names_match_as_compilers_spell_them),
        cmocka_unit_test(inline_namespaces_may_be_left_out),
        cmocka_unit_test(a_closer_match_hides_looser_namesakes),
        cmocka_unit_test(bad_patterns_are_refused),
        cmocka_unit_test(deep_nesting_needs_no_deep_stack),
        cmocka_unit_test(random_types_match_only_themselves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
