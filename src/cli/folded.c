#include "cli/call_nodes.h"
#include "cli/flamegraph.h"
#include "cli/output.h"
#include <inttypes.h>

typedef struct Line {
    char *stack;
    uint64_t samples;
} Line;

static void line_clear(void *line)
{
    g_free(((Line *)line)->stack);
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const Line *)a)->stack, ((const Line *)b)->stack);
}

/* The format has no quoting. A name with a semicolon, as Java's have, gets a colon. */
static char *join_path(const GPtrArray *path)
{
    GString *text = g_string_new(NULL);
    for (guint i = path->len; i-- > 0;) {
        const CxxprobeCallNode *node = path->pdata[i];
        size_t start = text->len;
        cli_append_string(text, node->name);
        g_strdelimit(text->str + start, ";", ':');
        if (i > 0)
            g_string_append_c(text, ';');
    }
    return g_string_free(text, false);
}

void cli_write_folded(FILE *out, CxxprobeCallGraph *graph)
{
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(Line));
    g_array_set_clear_func(lines, line_clear);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (const CxxprobeCallNode *node = cxxprobe_call_graph_root(graph)->child; node; node = cli_node_next(node))
        if (node->self.samples) {
            cli_node_path(node, path);
            g_array_append_val(lines, ((Line){join_path(path), node->self.samples}));
        }
    g_array_sort(lines, compare_lines);
    /* A function's inlined and real copies are two nodes, but read the same here. */
    for (guint i = 0; i < lines->len; i++) {
        Line *line = &g_array_index(lines, Line, i);
        if (i + 1 < lines->len && compare_lines(line, line + 1) == 0)
            line[1].samples += line->samples;
        else
            fprintf(out, "%s %" PRIu64 "\n", line->stack, line->samples);
    }
}
