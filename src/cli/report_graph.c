#include "cli/report_graph.h"

#include "cli/call_nodes.h"
#include "cli/output.h"
#include <inttypes.h>

#define MARGIN "            "
#define BRANCH_INDENT "          "

typedef struct Printer {
    const CliGraphStyle *style;
    uint64_t period;
    GString *indent;
} Printer;

static void print_name(const CxxprobeCallNode *node, const char *end)
{
    cli_put_text(stdout, node->name);
    printf("%s%s", node->kind == CXXPROBE_CODE_INLINED ? " (inlined)" : "", end);
}

static void print_value(const Printer *self, CxxprobeCount count, uint64_t whole)
{
    if (self->style->value == CLI_GRAPH_PERCENT)
        printf("%.2f%%", cli_percent(count.period, whole));
    else
        printf("%" PRIu64, self->style->value == CLI_GRAPH_PERIOD ? count.period : count.samples);
}

static uint64_t whole_of(const Printer *self, const CxxprobeCallNode *node)
{
    return self->style->type == CLI_GRAPH_FRACTAL ? node->parent->total.period : self->period;
}

/* Siblings come heaviest first, so those that are shown come first. */
static bool is_shown(const Printer *self, const CxxprobeCallNode *node)
{
    return node && cli_percent(node->total.period, whole_of(self, node)) >= self->style->min_percent;
}

static bool goes_straight_on(const CxxprobeCallNode *node)
{
    return node->child && node->child->total.samples == node->total.samples;
}

/* Prints @node where the line stands, and under it the frames that all of its stacks have next. Returns the last. */
static const CxxprobeCallNode *print_run(const Printer *self, const CxxprobeCallNode *node)
{
    print_name(node, "\n");
    while (goes_straight_on(node)) {
        node = node->child;
        fputs(self->indent->str, stdout);
        print_name(node, "\n");
    }
    return node;
}

/* It recurses once for each fork on the way down, and each of those takes a distinct stack of that depth. */
static void print_branches(const Printer *self, const CxxprobeCallNode *parent)
{
    GString *indent = self->indent;
    size_t length = indent->len;
    for (const CxxprobeCallNode *node = parent->child; is_shown(self, node); node = node->next) {
        char bar = is_shown(self, node->next) ? '|' : ' ';
        printf("%s|" BRANCH_INDENT "\n%s%c--", indent->str, indent->str, bar);
        print_value(self, node->total, whole_of(self, node));
        fputs("--", stdout);
        g_string_append_printf(indent, "%c" BRANCH_INDENT, bar);
        print_branches(self, print_run(self, node));
        g_string_truncate(indent, length);
    }
}

static void print_tree(const Printer *self, const CxxprobeCallNode *node, bool skips_first)
{
    if (skips_first && goes_straight_on(node))
        node = node->child;
    if (!is_shown(self, node->child))
        return;
    if (goes_straight_on(node)) {
        fputs(MARGIN "|\n" MARGIN "---", stdout);
        g_string_append(self->indent, "   ");
        node = print_run(self, node->child);
    }
    print_branches(self, node);
    putchar('\n');
}

static int compare_heaviest_first(const void *a, const void *b)
{
    uint64_t one = (*(const CxxprobeCallNode *const *)a)->self.period;
    uint64_t other = (*(const CxxprobeCallNode *const *)b)->self.period;
    return (one < other) - (one > other);
}

static void print_stack(const Printer *self, const CxxprobeCallNode *end, GPtrArray *path)
{
    bool is_flat = self->style->type == CLI_GRAPH_FLAT;
    fputs(is_flat ? "           " : "", stdout);
    print_value(self, end->self, self->period);
    putchar(is_flat ? '\n' : ' ');
    cli_node_path(end, path);
    for (guint i = path->len; i-- > 0;) {
        fputs(is_flat ? MARGIN "    " : "", stdout);
        print_name(path->pdata[i], is_flat ? "\n" : i ? ";" : "");
    }
    putchar('\n');
}

static void print_stacks(const Printer *self, const CxxprobeCallNode *root)
{
    g_autoptr(GPtrArray) ends = g_ptr_array_new();
    for (const CxxprobeCallNode *node = root->child; node; node = cli_node_next(node))
        if (node->self.samples && cli_percent(node->self.period, self->period) >= self->style->min_percent)
            g_ptr_array_add(ends, (void *)node);
    g_ptr_array_sort(ends, compare_heaviest_first);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (guint i = 0; i < ends->len; i++)
        print_stack(self, ends->pdata[i], path);
}

void cli_print_graph(const CliGraphStyle *style, const CxxprobeCallNode *root, uint64_t period, bool skips_first)
{
    g_autoptr(GString) indent = g_string_new(MARGIN);
    Printer printer = {style, period, indent};
    if (style->type == CLI_GRAPH_TREE || style->type == CLI_GRAPH_FRACTAL)
        print_tree(&printer, root, skips_first);
    else
        print_stacks(&printer, root);
}
