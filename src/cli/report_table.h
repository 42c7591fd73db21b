/* One event's table in a report, as perf report --stdio prints it. */
#pragma once
#include "cli/report_graph.h"

typedef struct CliTableStyle {
    CxxprobeReportKey keys[CXXPROBE_KEY_COUNT]; /* the columns, in order */
    size_t key_count;
    bool with_children, shows_samples, shows_periods, is_quiet;
    const char *separator; /* or NULL */
    double min_percent;    /* smaller rows are hidden */
    CliGraphStyle graph;
} CliTableStyle;

/* Prints nothing for an event without samples, and then returns false. */
bool cli_print_table(const CliTableStyle *style, CxxprobeReport *report, const CxxprobeRecordedEvent *event);

static inline bool cli_table_has_key(const CliTableStyle *style, CxxprobeReportKey key)
{
    for (size_t i = 0; i < style->key_count; i++)
        if (style->keys[i] == key)
            return true;
    return false;
}
