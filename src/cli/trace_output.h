/* What cxxprobe trace prints: its hits and its tables, as text and as JSON. */
#pragma once
#include "cli/output.h"

/* Each appends whole lines. The text has the time since @start_ns. */
void cli_append_hit_text(GString *out, const CxxprobeHit *hit, uint64_t start_ns);
void cli_append_hit_json(GString *out, const CxxprobeHit *hit);

/* A line for each CxxprobeTraced of a trace that has ended. */
void cli_append_counts(GString *out, const CxxprobeTraceSummary *summary);
void cli_append_latencies(GString *out, const CxxprobeTraceSummary *summary);
void cli_append_totals_json(GString *out, const CxxprobeTraceSummary *summary, bool with_latencies);

typedef struct CliShortText {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
} CliShortText;

/* Three digits and a unit: "20.1 ms". */
CliShortText cli_duration_text(uint64_t nanoseconds);
/* The fewest digits that read back as the same float or double. */
CliShortText cli_real_text(const CxxprobeDatum *datum);
