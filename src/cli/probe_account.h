/* What a run of the probe command has to say, as text or as one JSON document (docs/json.md). */
#pragma once
#include "cli/probe_options.h"

/* Where a spec was written. All zero for the command line. */
typedef struct CliOrigin {
    const char *file;
    size_t line;
} CliOrigin;

typedef struct CliAccount {
    const CliProbeOptions *options;
    CxxprobeListener printer;
    json_object *notes, *errors, *results; /* arrays; NULL without --json */
    int status;                            /* that of the first error */
} CliAccount;

/* Also makes @options send their notes and results here. */
void cli_account_init(CliAccount *self, CliProbeOptions *options);
void cli_account_note(CliAccount *self, CxxprobeNoteLevel level, const char *text);
/* Takes @error over. @spec may be NULL. */
void cli_account_failure(CliAccount *self, CxxprobeError *error, CliOrigin origin, const char *spec);
/* Prints @events, which may be NULL, or the document. Frees what @self holds, and returns the exit status. */
int cli_account_finish(CliAccount *self, const CxxprobeEvents *events);

/* The two forms of events (probe_text.c, probe_json.c). */
void cli_print_definitions(const CxxprobeEvents *events);
void cli_print_listed(const CxxprobeEvents *events);
void cli_print_changed(const CxxprobeEvents *events, const CliProbeOptions *options);
void cli_print_document(const CliAccount *account, const CxxprobeEvents *events);
json_object *cli_json_error(const CxxprobeError *error, CliOrigin origin, const char *spec);
json_object *cli_json_note(CxxprobeNoteLevel level, const char *text);
