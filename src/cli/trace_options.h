/* The command line of cxxprobe trace. */
#pragma once
#include "cli/output.h"

/* Strings point into argv. */
typedef struct CliTraceOptions {
    CxxprobeTraceOptions trace; /* all but its programs */
    CxxprobeProgramOptions program;
    GPtrArray *targets; /* each -x */
    GPtrArray *specs;
    GString *condition; /* every --where, joined with && */
    const char *output, *flamegraph;
    uint64_t max_hits;
    CliVerbosity verbosity;
    bool json, folded, wants_help;
} CliTraceOptions;

/* @self is to be cleared even on failure. */
bool cli_trace_options_parse(CliTraceOptions *self, int argc, char **argv, CxxprobeError **error);
void cli_trace_options_clear(CliTraceOptions *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CliTraceOptions, cli_trace_options_clear)

void cli_trace_print_help(void);
