/* The tables of --count and --latency. */
#include "cli/trace_output.h"
#include <inttypes.h>

/* In a longer table, functions that were never called are only counted. */
#define MAX_ROWS_WITH_ZEROS 20
#define BAR "########################################"

CliShortText cli_duration_text(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double time = (double)nanoseconds;
    size_t unit = 0;
    for (; time >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        time /= 1000;
    CliShortText result;
    snprintf(result.text, sizeof result.text, "%.*f %s",
             !unit || time >= 99.95 ? 0
             : time >= 9.995        ? 1
                                    : 2,
             time, units[unit]);
    return result;
}

static int compare_rows(const void *left, const void *right)
{
    const CxxprobeTraced *a = *(const CxxprobeTraced *const *)left, *b = *(const CxxprobeTraced *const *)right;
    if (a->latency.total_ns != b->latency.total_ns)
        return a->latency.total_ns > b->latency.total_ns ? -1 : 1;
    return a->hits == b->hits ? strcmp(a->label, b->label) : a->hits > b->hits ? -1 : 1;
}

/* The heaviest first. */
static GPtrArray *rows_of(const CxxprobeTraceSummary *summary)
{
    GPtrArray *rows = g_ptr_array_new();
    for (size_t i = 0; i < summary->traced_count; i++)
        if (summary->traced[i]->hits || summary->traced_count <= MAX_ROWS_WITH_ZEROS)
            g_ptr_array_add(rows, (void *)summary->traced[i]);
    g_ptr_array_sort(rows, compare_rows);
    return rows;
}

static void end_with_label(GString *out, const CxxprobeTraced *traced)
{
    cli_append_string(out, traced->label);
    g_string_append_c(out, '\n');
}

static void append_rest(GString *out, const CxxprobeTraceSummary *summary, const GPtrArray *rows)
{
    if (rows->len < summary->traced_count)
        g_string_append_printf(out, "(%zu more had no calls)\n", summary->traced_count - rows->len);
}

void cli_append_counts(GString *out, const CxxprobeTraceSummary *summary)
{
    g_autoptr(GPtrArray) rows = rows_of(summary);
    g_string_append_printf(out, "%10s  function\n", "calls");
    for (guint i = 0; i < rows->len; i++) {
        const CxxprobeTraced *traced = rows->pdata[i];
        g_string_append_printf(out, "%10" PRIu64 "  ", traced->hits);
        end_with_label(out, traced);
    }
    append_rest(out, summary, rows);
}

static void append_latency_row(GString *out, const CxxprobeTraced *traced)
{
    const CxxprobeLatency *latency = &traced->latency;
    const uint64_t times[] = {latency->median_ns, latency->p99_ns, latency->max_ns, latency->total_ns};
    g_string_append_printf(out, "%10" PRIu64, latency->count);
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        g_string_append_printf(out, " %9s", latency->count ? cli_duration_text(times[i]).text : "-");
    end_with_label(g_string_append(out, "  "), traced);
}

static void append_histogram(GString *out, const CxxprobeLatency *latency)
{
    uint64_t most = 1;
    for (size_t i = 0; i < latency->bucket_count; i++)
        most = MAX(most, latency->buckets[i].count);
    for (size_t i = 0; i < latency->bucket_count; i++) {
        CxxprobeLatencyBucket bucket = latency->buckets[i];
        int width = (int)((bucket.count * strlen(BAR) + most - 1) / most);
        g_string_append_printf(out, "  %8s .. %-8s %10" PRIu64 " |%.*s\n", cli_duration_text(bucket.from_ns).text,
                               cli_duration_text(bucket.to_ns).text, bucket.count, width, BAR);
    }
}

static void append_remark(GString *out, uint64_t count, const char *remark)
{
    if (count)
        g_string_append_printf(out, "  %" PRIu64 " %s\n", count, remark);
}

void cli_append_latencies(GString *out, const CxxprobeTraceSummary *summary)
{
    g_autoptr(GPtrArray) rows = rows_of(summary);
    g_string_append_printf(out, "%10s %9s %9s %9s %9s  function\n", "count", "median", "p99", "max", "total");
    for (guint i = 0; i < rows->len; i++)
        append_latency_row(out, rows->pdata[i]);
    append_rest(out, summary, rows);
    for (guint i = 0; i < rows->len; i++) {
        const CxxprobeTraced *traced = rows->pdata[i];
        if (!traced->hits)
            continue;
        end_with_label(g_string_append_c(out, '\n'), traced);
        append_histogram(out, &traced->latency);
        append_remark(out, traced->latency.up_to_release, "timed up to a last jump to free, delete or unlock");
        append_remark(out, traced->latency.without_exits,
                      "not timed: calls of copies that have no exit, such as inlined ones");
        append_remark(out, traced->latency.tail_calls,
                      "not timed: left by a tail call that is not followed; see --uretprobe");
        append_remark(out, traced->latency.unfinished,
                      summary->lost_hits ? "not timed: threw an exception, had not returned yet, or had hits lost"
                                         : "not timed: threw an exception, or had not returned yet");
    }
    if (summary->timing_error_ns)
        g_string_append_printf(
            out, "\nProbe overhead: each time includes about %s, and %s for each probed call inside it.\n",
            cli_duration_text(summary->timing_error_ns).text, cli_duration_text(summary->call_overhead_ns).text);
    else
        g_string_append(out, "\nThe probe overhead could not be measured. It is usually 1 to 20 us a call.\n");
}
