/* Turns Ctrl-C and its like into the orderly end of a trace. */
#pragma once
#include "cli/output.h"

typedef struct CliSignals CliSignals;

/* Call it once a command has been forked, so that it keeps the signal mask that we were given. A broken pipe, too, is
 * held back until @self is freed. */
CliSignals *cli_signals_catch(CxxprobeTrace *trace);
void cli_signals_free(CliSignals *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CliSignals, cli_signals_free)

/* Whether one has come, and whether that was from the terminal, which sends it to a command as well. */
bool cli_signals_have_come(const CliSignals *self, bool *from_terminal);
