/* What the source text of a function tells of changes to a parameter. */
#include "value/mentions.h"
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A letter for each mention of n: h for handing it over, a for a certain assignment, m for one that may be.
 * A question mark follows if there may be more. */
static char *describe(const char *source, bool is_class)
{
    g_auto(GStrv) lines = g_strsplit(source, "\n", -1);
    g_autoptr(GPtrArray) array = g_ptr_array_new();
    for (char **line = lines; *line; line++)
        g_ptr_array_add(array, *line);
    g_autoptr(CxpMentions) mentions =
        cxp_mentions_find(&(CxpSourceText){.lines = array}, &(CxpDeclared){"n", 1, true, is_class});
    if (!mentions)
        return g_strdup("unknown");
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < mentions->all->len; i++) {
        const CxpMention *mention = &g_array_index(mentions->all, CxpMention, i);
        g_string_append_c(out, mention->is_argument ? 'h' : mention->is_certain ? 'a' : 'm');
    }
    return g_string_free(g_string_append(out, mentions->may_lack_some ? "?" : ""), false);
}

static void changes_are_told_from_reads(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *source, *wanted;
        bool is_class;
    } rows[] = {
        {"f(int n = 1) { return n + 1 == n; }", "", false},
        {"f(int n) { n ^= 5; ++n; n--; (n) = 2; }", "aaam", false},
        {"f(int n) { if (n) n = 1; else { n = 2; } for (;; n++) {} }", "mmm", false},
        {"f(int *n) { *n = 1; n[0] = 2; ++n->x; *n++ = 3; }", "m", false},
        {"f(int n) { g(n); g(1, n); g(n + 1); g<int>(n); }", "hhh", false},
        {"f(int n) { while (n) g(static_cast<A<B>>(n), (long)n, sizeof(n)); }", "", false},
        {"f(int n) { int &m = n; g(&n); int k = n; k = k & n; }", "mm", false},
        {"f(int n) { p->n = 1; s.n++; A::n = 2; nn = 3; }", "", false},
        {"f(int n) { // n = 1 }\n /* n = 2 }\n */ g(\"n = 3 \\\" }\", '}', 1'0, R\"x(\" n = 4 }\n)x\"); n = 5; }", "a",
         false},
        {"A(int n) : x{1}, y{2} { n = 1; }\ng(int n) { n = 2; }", "a", false},
        {"f(S n) { n.a.b[1] = 2; n.shrink(); return n.a + 1; }", "ah", true},
        {"f(int n) { in >> n; n xor_eq 1; (c ? n : k) = 1; [&r = n] {}(); return k > n ? n : (k = 1); }", "hamm",
         false},
        {"f(S n) { auto &[a, b] = n; auto [c, d] = n; n << 1; }", "mh", true},
        {"f(int n) { size_t a = n; int b = n; if (b) b = n; else v[b] = n; LOG(1); return MAX; }", "", false},
        {"f(int n) { Ref r = n; }", "?", false},
        {"f(int n) { STEP(); }", "?", false},
        {"f(int n) {} g(int n) { n = 1; }", "unknown", false},
        {"f(int n);\ng() { n = 1; }", "unknown", false},
        {"MACRO(f)\ng(int n) {}", "unknown", false},
        {"f(int n) { /* ", "unknown", false},
        {"f(int n) { R\"", "unknown", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *got = describe(rows[i].source, rows[i].is_class);
        if (strcmp(got, rows[i].wanted) != 0)
            fail_msg("%s: got '%s', wanted '%s'", rows[i].source, got, rows[i].wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(changes_are_told_from_reads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
