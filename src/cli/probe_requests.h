/* The events that a run is about: those of its specs and probe files, or those of --import. */
#pragma once
#include "cli/probe_account.h"
#include "cli/probe_targets.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeEvents, cxxprobe_events_free)

typedef struct CliRequests {
    GArray *requests; /* CxxprobeRequest */
    GArray *sources;  /* where each was written */
    GStringChunk *strings;
} CliRequests;

void cli_requests_clear(CliRequests *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CliRequests, cli_requests_clear)

/* Fills the zeroed @self. Tells @account of every failure, in the order of the input, and then returns NULL. For a
 * delete, a program or a function that is gone is no failure. */
CxxprobeEvents *cli_requests_resolve(CliRequests *self, CliPrograms *programs, CliAccount *account);
