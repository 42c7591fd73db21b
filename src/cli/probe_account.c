#include "cli/probe_account.h"

static void take_note(void *data, CxxprobeNoteLevel level, const char *text)
{
    cli_account_note(data, level, text);
}

void cli_account_init(CliAccount *self, CliProbeOptions *options)
{
    CliVerbosity verbosity = options->quiet ? CLI_QUIET : options->show.verbose ? CLI_VERBOSE : CLI_NORMAL;
    *self = (CliAccount){options, cli_listener(verbosity), .status = 0};
    /* For a list of functions, -v means details. */
    self->printer.wants_trace &= options->action != CLI_ACTION_FUNCTIONS;
    if (options->json) {
        self->notes = json_object_new_array();
        self->errors = json_object_new_array();
        self->results = options->show.results = json_object_new_array();
    }
    CxxprobeListener listener = {take_note, self->printer.progress, self, self->printer.wants_trace};
    options->program.listener = options->resolve.listener = options->change.listener = listener;
}

void cli_account_note(CliAccount *self, CxxprobeNoteLevel level, const char *text)
{
    if (self->printer.note)
        self->printer.note(self->printer.data, level, text);
    if (self->notes && level != CXXPROBE_NOTE_TRACE)
        json_object_array_add(self->notes, cli_json_note(level, text));
}

void cli_account_failure(CliAccount *self, CxxprobeError *error, CliOrigin origin, const char *spec)
{
    if (!self->status)
        self->status = cli_exit_status(error->code);
    if (self->errors)
        json_object_array_add(self->errors, cli_json_error(error, origin, spec));
    if (!self->options->quiet && origin.line)
        cli_message("%s:%zu: %s", origin.file, origin.line, error->message);
    else if (!self->options->quiet && origin.file)
        cli_message("%s: %s", origin.file, error->message);
    else if (!self->options->quiet)
        cli_message("%s", error->message);
    cxxprobe_error_free(error);
}

static void print_text(const CliAccount *self, const CxxprobeEvents *events)
{
    CliAction action = self->options->action;
    if (action == CLI_ACTION_DEFINITIONS)
        cli_print_definitions(events);
    else if (action == CLI_ACTION_LIST)
        cli_print_listed(events);
    else if (action != CLI_ACTION_EXPORT && !self->options->quiet)
        cli_print_changed(events, self->options);
}

int cli_account_finish(CliAccount *self, const CxxprobeEvents *events)
{
    static const char *const tasks[CLI_ACTION_HELP] = {
        [CLI_ACTION_ADD] = "add events",           [CLI_ACTION_DEFINITIONS] = "add events",
        [CLI_ACTION_EXPORT] = "export events",     [CLI_ACTION_DELETE] = "delete events",
        [CLI_ACTION_PRUNE] = "delete events",      [CLI_ACTION_LIST] = "show event list",
        [CLI_ACTION_FUNCTIONS] = "show functions", [CLI_ACTION_LINES] = "show lines",
        [CLI_ACTION_VARIABLES] = "show vars",      [CLI_ACTION_INDEX] = "use the index",
    };
    if (self->options->json)
        cli_print_document(self, events);
    else if (events)
        print_text(self, events);
    const char *task = tasks[self->options->action];
    if (self->status && task && !self->options->quiet)
        cli_message("  Error: Failed to %s.", task);
    json_object_put(self->notes);
    json_object_put(self->errors);
    json_object_put(self->results);
    return self->status;
}
