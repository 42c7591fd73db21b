/* The call graph under a row of a report, as perf report --stdio draws it. */
#pragma once
#include "cxxprobe.h"

typedef enum CliGraphType {
    CLI_GRAPH_TREE,
    CLI_GRAPH_FRACTAL, /* a tree whose shares are those of the parent */
    CLI_GRAPH_FLAT,
    CLI_GRAPH_FOLDED,
    CLI_GRAPH_NONE,
} CliGraphType;

typedef enum CliGraphValue {
    CLI_GRAPH_PERCENT,
    CLI_GRAPH_PERIOD,
    CLI_GRAPH_SAMPLES,
} CliGraphValue;

typedef struct CliGraphStyle {
    CliGraphType type;
    CliGraphValue value;
    double min_percent; /* smaller branches are hidden */
} CliGraphStyle;

/* @period is that of the whole table. With @skips_first, a first frame that all stacks share is left out. */
void cli_print_graph(const CliGraphStyle *style, const CxxprobeCallNode *root, uint64_t period, bool skips_first);

static inline double cli_percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
