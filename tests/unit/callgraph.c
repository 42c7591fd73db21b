/* Stacks added up into graphs and reports. */
#include "callgraph/report.h"
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

#define MAX_DEPTH 12

/* A stack is written as letters, outermost first. A capital is a real function, and a small letter an inlined one. */
typedef struct Alphabet {
    char names[128][2];
    CxxprobeStackFrame frames[128];
    const CxxprobeStackFrame *stack[MAX_DEPTH];
} Alphabet;

static const CxxprobeRecordedEvent event = {.name = "cpu-clock", .has_chain = true};

static CxxprobeStack stack_of(Alphabet *self, const char *letters)
{
    size_t depth = strlen(letters);
    for (size_t i = 0; i < depth; i++) {
        unsigned char letter = letters[i];
        self->names[letter][0] = (char)letter;
        self->frames[letter] = (CxxprobeStackFrame){
            .kind = g_ascii_islower(letter) ? CXXPROBE_CODE_INLINED : CXXPROBE_CODE_USER,
            .function = self->names[letter],
            .identity = self->names[letter],
        };
        self->stack[depth - 1 - i] = &self->frames[letter];
    }
    return (CxxprobeStack){.frames = self->stack, .count = depth};
}

static void add(CxpReport *report, Alphabet *alphabet, const char *letters, uint64_t period)
{
    cxp_report_add(report, &(CxxprobeSample){.event = &event, .period = period, .stack = stack_of(alphabet, letters)});
}

static CxpReport *report_new(bool with_children, bool callees_first)
{
    return cxp_report_new(&(CxxprobeReportOptions){
        .keys[CXXPROBE_KEY_FUNCTION] = true, .with_children = with_children, .callees_first = callees_first});
}

static char letter_of(const CxxprobeReportRow *row)
{
    return row->cells[CXXPROBE_KEY_FUNCTION][strlen("[.] ")];
}

/* "A4(b3 c1)" */
static void describe(const CxxprobeCallNode *parent, GString *out)
{
    for (const CxxprobeCallNode *node = parent->child; node; node = node->next) {
        g_string_append_printf(out, "%s%" PRIu64 "%s", node->name, node->total.period, node->child ? "(" : "");
        describe(node, out);
        g_string_append_printf(out, "%s%s", node->child ? ")" : "", node->next ? " " : "");
    }
}

static void graphs_follow_the_whole_stack(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *name;
        const char *stacks[5];
        bool with_children, callees_first;
        char row;
        const char *graph;
    } rows[] = {
        {"two inlined functions", {"MAc", "MAb", "MAb", "MAb"}, true, false, 'A', "A4(b3 c1)"},
        {"two inlined callers", {"MAbX", "MAcX", "MAcX"}, false, true, 'X', "X3(c2(A2(M2)) b1(A1(M1)))"},
        {"a caller, bottom-up", {"MAb", "NAc"}, true, true, 'A', "A2(M1 N1)"},
        {"a row's own samples have their whole stack", {"MA", "MAb"}, true, false, 'A', "A1(b1) M1(A1)"},
        {"recursion starts at the outermost call", {"MRRRx"}, true, false, 'R', "R1(R1(R1(x1)))"},
        {"and bottom-up at the innermost", {"MRRx"}, true, true, 'R', "R1(R1(M1))"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Alphabet alphabet = {0};
        g_autoptr(CxpReport) report = report_new(rows[i].with_children, rows[i].callees_first);
        for (const char *const *stack = rows[i].stacks; *stack; stack++)
            add(report, &alphabet, *stack, 1);
        const CxxprobeReportTable *table = cxp_report_table(report, &event);
        g_autoptr(GString) text = g_string_new(NULL);
        for (size_t row = 0; row < table->row_count; row++)
            if (letter_of(table->rows[row]) == rows[i].row) {
                g_autoptr(CxpCallGraph) graph = cxp_report_graph(report, table->rows[row], 0);
                describe(cxp_call_graph_root(graph), text);
            }
        if (strcmp(text->str, rows[i].graph) != 0)
            fail_msg("%s: %s", rows[i].name, text->str);
    }
}

static void light_branches_end_at_their_first_node(void **state G_GNUC_UNUSED)
{
    Alphabet alphabet = {0};
    g_autoptr(CxpReport) report = report_new(true, false);
    add(report, &alphabet, "MAbX", 6);
    add(report, &alphabet, "MAcX", 4);
    add(report, &alphabet, "MDeX", 9);
    g_autoptr(CxpCallGraph) graph = cxp_report_graph(report, cxp_report_table(report, &event)->rows[0], 10);
    g_autoptr(GString) text = g_string_new(NULL);
    describe(cxp_call_graph_root(graph), text);
    assert_string_equal(text->str, "M19(A10(b6 c4) D9)");
}

static void rows_of_one_weight_come_in_the_order_of_the_graphs(void **state G_GNUC_UNUSED)
{
    for (int callees_first = 0; callees_first <= 1; callees_first++) {
        Alphabet alphabet = {0};
        g_autoptr(CxpReport) report = report_new(true, callees_first);
        add(report, &alphabet, "MzAb", 1);
        const CxxprobeReportTable *table = cxp_report_table(report, &event);
        assert_int_equal(table->row_count, 4);
        for (size_t i = 0; i < table->row_count; i++)
            assert_int_equal(letter_of(table->rows[i]), (callees_first ? "bAzM" : "MzAb")[i]);
    }
}

static void random_stacks_count_once_for_each_of_their_functions(void **state G_GNUC_UNUSED)
{
    static const char letters[] = "ABCabc";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Alphabet alphabet = {0};
    g_autoptr(CxpReport) report = report_new(true, false);
    uint64_t self[128] = {0}, total[128] = {0};
    for (int sample = 0; sample < 2000; sample++) {
        char stack[MAX_DEPTH] = {0};
        int depth = g_rand_int_range(random, 1, MAX_DEPTH), period = g_rand_int_range(random, 1, 1000);
        for (int i = 0; i < depth; i++)
            stack[i] = letters[g_rand_int_range(random, 0, (int)strlen(letters))];
        add(report, &alphabet, stack, period);
        self[(size_t)stack[depth - 1]] += period;
        for (const char *letter = letters; *letter; letter++)
            total[(size_t)*letter] += strchr(stack, *letter) ? period : 0;
    }
    const CxxprobeReportTable *table = cxp_report_table(report, &event);
    assert_int_equal(table->row_count, strlen(letters));
    for (size_t i = 0; i < table->row_count; i++) {
        const CxxprobeReportRow *row = table->rows[i];
        assert_int_equal(row->self.period, self[(size_t)letter_of(row)]);
        assert_int_equal(row->total.period, total[(size_t)letter_of(row)]);
        g_autoptr(CxpCallGraph) graph = cxp_report_graph(report, row, 0);
        assert_int_equal(cxp_call_graph_root(graph)->total.period, row->total.period);
    }
}

static void a_graph_names_unknown_code_after_its_file(void **state G_GNUC_UNUSED)
{
    const CxxprobeStackFrame in_library = {.module_name = "libz.so.1"}, in_vdso = {.module_name = "[vdso]"}, lost = {0};
    const CxxprobeStackFrame *const frames[] = {&in_vdso, &in_library, &lost};
    g_autoptr(CxpCallGraph) graph = cxp_call_graph_new();
    cxp_call_graph_add(graph, "worker", &(CxxprobeStack){.frames = frames, .count = G_N_ELEMENTS(frames)});
    g_autoptr(GString) text = g_string_new(NULL);
    describe(cxp_call_graph_root(graph), text);
    assert_string_equal(text->str, "worker1([unknown]1([libz.so.1]1([vdso]1)))");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(graphs_follow_the_whole_stack),
        cmocka_unit_test(light_branches_end_at_their_first_node),
        cmocka_unit_test(rows_of_one_weight_come_in_the_order_of_the_graphs),
        cmocka_unit_test(random_stacks_count_once_for_each_of_their_functions),
        cmocka_unit_test(a_graph_names_unknown_code_after_its_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
