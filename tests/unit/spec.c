/* Taking specs and line ranges apart. */
#include "site/spec.h"
#include "base/error.h"
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void append_field(GString *out, const char *label, const char *value)
{
    if (value)
        g_string_append_printf(out, " %s{%s}", label, value);
}

static char *describe(const CxpSpec *spec)
{
    static const char *const kinds[] = {"entry", "return", "offset", "line", "source", "lazy", "file", "marker"};
    GString *out = g_string_new(kinds[spec->kind]);
    append_field(out, "group", spec->group);
    append_field(out, "event", spec->event);
    append_field(out, "f", spec->function ? cxp_pattern_text(spec->function) : NULL);
    append_field(out, "src", spec->source);
    append_field(out, "pattern", spec->line_pattern);
    append_field(out, "provider", spec->provider);
    append_field(out, "name", spec->marker);
    append_field(out, "in", spec->marker_file);
    if (spec->line || spec->offset)
        g_string_append_printf(out, " %" PRIu64, spec->line + spec->offset);
    for (size_t i = 0; i < spec->argument_count; i++)
        append_field(out, "", spec->arguments[i]);
    return g_string_free(out, false);
}

static void specs_are_taken_apart(void **state G_GNUC_UNUSED)
{
    static const char *const rows[][2] = {
        {" handle \r\n", "entry f{handle}"},
        {"g:e=handle n\tid=r->id", "entry group{g} event{e} f{handle} {n} {id=r->id}"},
        {"handle +8(%di):u64 -8(%bp) x=+0(%si)", "entry f{handle} {+8(%di):u64} {-8(%bp)} {x=+0(%si)}"},
        {"handle n s=\\\"a b\" $params", "entry f{handle} {n} {s=\\\"a b\"} {$params}"},
        {"handle *p &q", "entry f{handle} {*p} {&q}"},
        {"[h]andl? n", "entry f{[h]andl?} {n}"},
        {"handle:0", "entry f{handle}"},
        {"handle@app.c:8", "line f{handle} src{app.c} 8"},
        {"handle:8@app.c", "line f{handle} src{app.c} 8"},
        {"handle:08", "line f{handle} 8"},
        {"handle@c++/a+b.cc+0x10", "offset f{handle} src{c++/a+b.cc} 16"},
        {"handle@app.c%return $retval", "return f{handle} src{app.c} {$retval}"},
        {"handle%return@app.c", "return f{handle} src{app.c}"},
        {"handle+0", "offset f{handle}"},
        {"handle;calls++*", "lazy f{handle} pattern{calls++*}"},
        {"handle;a=b::c*", "lazy f{handle} pattern{a=b::c*}"},
        {"app.c;*hits* n", "lazy src{app.c} pattern{*hits*} {n}"},
        {"e=src/my-app.c:24", "source event{e} src{src/my-app.c} 24"},
        {"@vector:24", "source src{vector} 24"},
        {"\"my app.c\":24", "source src{my app.c} 24"},
        {"my\\ app.c:24", "source src{my app.c} 24"},
        {"parse.isra.0+4", "offset f{parse.isra.0} 4"},
        {"main.run@*:3", "line f{main.run} 3"},
        {"memcpy@@GLIBC_2.14", "entry f{memcpy} src{GLIBC_2.14}"},
        {"0x1180 %di", "file 4480 {%di}"},
        {"sdt_shop:done", "marker provider{shop} name{done}"},
        {"%sdt_shop:*@/bin/shop", "marker provider{shop} name{*} in{/bin/shop}"},
        {"%done", "marker name{done}"},
        {"sdt_init:3", "line f{sdt_init} 3"},
        {"sdt_x::init", "entry f{sdt_x::init}"},
        {"::reset", "entry f{::reset}"},
        {"shop::Cart::add:2 n", "line f{shop::Cart::add} 2 {n}"},
        {"e=shop\\:\\:Cart\\:\\:add\\(int\\) n", "entry event{e} f{shop::Cart::add(int)} {n}"},
        {"e=operator\\+", "entry event{e} f{operator+}"},
        {"'Grid::at(int) const'%return", "return f{Grid::at(int) const}"},
        {"Grid::at(int, int) const & constant", "entry f{Grid::at(int, int) const &} {constant}"},
        {"Ring<long, 8>::push@ring.h v", "entry f{Ring<long, 8>::push} src{ring.h} {v}"},
        {"std::pair<int, int> const& pick<int>(int) n", "entry f{std::pair<int, int> const& pick<int>(int)} {n}"},
        {"f(int) [clone .cold] n", "entry f{f(int) [clone .cold]} {n}"},
        {"(anonymous namespace)::hidden n", "entry f{(anonymous namespace)::hidden} {n}"},
        {"non-virtual thunk to Pipe::write(int) n", "entry f{non-virtual thunk to Pipe::write(int)} {n}"},
        {"<a::B as c::D>::fmt self", "entry f{<a::B as c::D>::fmt} {self}"},
        {"operator=", "entry f{operator=}"},
        {"operator== a", "entry f{operator==} {a}"},
        {"operator!=", "entry f{operator!=}"},
        {"e=Grid::operator+= n", "entry event{e} f{Grid::operator+=} {n}"},
        {"operator++4", "offset f{operator+} 4"},
        {"operator+++4", "offset f{operator++} 4"},
        {"operator%%return", "return f{operator%}"},
        {"operator%return", "return f{operator}"},
        {"operator/:3", "line f{operator/} 3"},
        {"operator< a b=p->c", "entry f{operator<} {a} {b=p->c}"},
        {"operator new [] size", "entry f{operator new []} {size}"},
        {"Grid::operator bool this->cells", "entry f{Grid::operator bool} {this->cells}"},
        {"Grid::operator unsigned long%return", "return f{Grid::operator unsigned long}"},
        {"Grid::operator const Row * n", "entry f{Grid::operator const Row *} {n}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(CxpSpec) spec = cxp_spec_parse(rows[i][0], &error);
        g_autofree char *found = spec ? describe(spec) : g_strdup(error->message);
        if (strcmp(found, rows[i][1]) != 0)
            fail_msg("%s: %s", rows[i][0], found);
    }
}

static void bad_specs_say_why(void **state G_GNUC_UNUSED)
{
    static const char *const rows[][2] = {
        {"", "point is missing"},
        {"e=", "point is missing"},
        {"g/e=f", "bad name for an event"},
        {"1g:e=f", "bad name for a group"},
        {"=f", "bad name for an event"},
        {"f:x", "'x' is no line number"},
        {"f:-3", "no line number"},
        {"f:99999999999", "no line number"},
        {"f+", "no offset"},
        {"f:3+4", "only one of"},
        {"f+4%return", "only one of"},
        {"f%ret", "only 'return'"},
        {"f;", "pattern after ';'"},
        {"f@", "file's name is missing"},
        {"f@a.c@b.c", "two source files"},
        {"@a.c", "needs a function"},
        {"a.c:0", "counted from 1"},
        {"0x10%return", "no suffix"},
        {"%sdt_shop:", "a marker is written"},
        {"'f", "never closed"},
        {"f(int", "never closed"},
        {"'f'x", "unexpected 'x'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(CxpSpec) spec = cxp_spec_parse(rows[i][0], &error);
        if (!g_error_matches(error, CXP_ERROR, CXXPROBE_ERROR_SYNTAX) || !strstr(error->message, rows[i][1]))
            fail_msg("%s: %s", rows[i][0], error ? error->message : "accepted");
    }
}

static char *describe_range(const CxpLineRange *range)
{
    GString *out = g_string_new(NULL);
    g_string_append_printf(out, "%" PRIu32 "-", range->first);
    if (range->last != CXP_LAST_LINE)
        g_string_append_printf(out, "%" PRIu32, range->last);
    append_field(out, "f", range->function ? cxp_pattern_text(range->function) : NULL);
    append_field(out, "src", range->source);
    return g_string_free(out, false);
}

static void line_ranges_are_taken_apart(void **state G_GNUC_UNUSED)
{
    static const char *const rows[][2] = {
        {"handle", "0- f{handle}"},
        {"handle@app.c:2", "2- f{handle} src{app.c}"},
        {"Grid::at(int) const:2+3", "2-4 f{Grid::at(int) const}"},
        {"log(char const*, ...)", "0- f{log(char const*, ...)}"},
        {"operator/", "0- f{operator/}"},
        {"app.c", "0- src{app.c}"},
        {"src/a+b.c:21-30", "21-30 src{src/a+b.c}"},
        {"app.c:5-4", "refused"},
        {"app.c:5+0", "refused"},
        {"handle%return", "refused"},
        {"", "refused"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(CxpLineRange) range = cxp_line_range_parse(rows[i][0], NULL);
        g_autofree char *found = range ? describe_range(range) : g_strdup("refused");
        if (strcmp(found, rows[i][1]) != 0)
            fail_msg("%s: %s", rows[i][0], found);
    }
}

static void any_text_gives_a_spec_or_an_error(void **state G_GNUC_UNUSED)
{
    static const char *const pieces[] = {"f",  "::", ":", "<", ">", "(", ")",  "[",     "]",        "{",       "}",
                                         "*",  " ",  "@", "%", "+", ";", "=",  "\\",    "\"",       "'",       ".",
                                         "0x", "1",  ",", "&", "~", "_", "_Z", "const", "operator", "%return", " as "};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 100000; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 1, 10); count > 0; count--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autoptr(GError) error = NULL;
        g_autoptr(CxpSpec) spec = cxp_spec_parse(text->str, &error);
        if (!spec == !error || (spec && !strstr(spec->text, spec->point)))
            fail_msg("%s", text->str);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(specs_are_taken_apart),
        cmocka_unit_test(bad_specs_say_why),
        cmocka_unit_test(line_ranges_are_taken_apart),
        cmocka_unit_test(any_text_gives_a_spec_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
