/* Turns Ctrl-C and its like into the orderly end of a trace. */
#pragma once
#include "cli/output.h"

typedef struct CliSignals CliSignals;

/* Call it once a command has been forked, so that it keeps the signal mask that we were given. A broken pipe, too, is
 * held back until @self is freed. */
CliSignals *cli_signals_catch(CxxprobeTrace *trace);
void cli_signals_free(CliSignals *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CliSignals, cli_signals_free)

typedef enum CliEnding {
    CLI_NO_SIGNAL,
    CLI_SIGNAL_FROM_PROCESS,
    CLI_SIGNAL_FROM_TERMINAL, /* a command has got it as well */
} CliEnding;

/* The first that has come. */
CliEnding cli_signals_ending(const CliSignals *self);
