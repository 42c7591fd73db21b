/* The probe command: what each action does. */
#include "cli/probe_requests.h"
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

static const int stop_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

typedef bool (*CliShow)(CxxprobeProgram *program, const char *text, const CliShowOptions *options,
                        CxxprobeError **error);

typedef struct Run {
    CliProbeOptions *options;
    CliAccount account;
    CliPrograms *programs;
    CxxprobeEvents *events; /* what there is to show */
    sigset_t held;          /* signals that would have ended the process */
    bool was_interrupted;
} Run;

static bool is_interrupted(void *data)
{
    Run *self = data;
    sigset_t pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &self->held);
    self->was_interrupted |= !sigisemptyset(&pending);
    return self->was_interrupted;
}

/* From here on a signal waits to be asked for. If it comes too late to stop the change, it is never delivered, so
 * that a status other than 0 always means that nothing was added. */
static void hold_signals(Run *self)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigemptyset(&self->held);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
        struct sigaction action;
        sigaction(stop_signals[i], NULL, &action);
        if (action.sa_handler != SIG_IGN && !sigismember(&blocked, stop_signals[i]))
            sigaddset(&self->held, stop_signals[i]);
    }
    sigprocmask(SIG_BLOCK, &self->held, NULL);
    /* -v writes to a pipe between the kernel's lines. */
    signal(SIGPIPE, SIG_IGN);
    self->options->change.interrupted = is_interrupted;
    self->options->change.data = self;
}

static bool check_definitions(const CxxprobeEvents *events, CxxprobeError **error)
{
    const CxxprobeFile *checked = NULL;
    for (size_t i = 0; i < cxxprobe_events_count(events); i++) {
        const CxxprobeEvent *event = cxxprobe_events_at(events, i);
        for (const CxxprobeSite *site = event->sites; site < event->sites + event->site_count; checked = site++->file) {
            if (site->file != checked)
                free(cxxprobe_site_definition(event, site, error));
            if (*error)
                return false;
        }
    }
    return true;
}

/* A plain file is replaced whole or not at all. A device, a pipe or a link is written through. */
static bool write_output(const char *path, const char *text, CxxprobeError **error)
{
    if (g_str_equal(path, "-")) {
        fputs(text, stdout);
        return true;
    }
    struct stat status = {.st_mode = DEFFILEMODE};
    g_autoptr(GError) failure = NULL;
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        return g_file_set_contents_full(path, text, -1,
                                        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                        (int)(status.st_mode & ACCESSPERMS), &failure) ||
               cli_fail(error, CXXPROBE_ERROR_SYSTEM, "Cannot write %s: %s", path, failure->message);
    FILE *stream = fopen(path, "we");
    bool is_written = stream && fputs(text, stream) >= 0;
    if (stream && fclose(stream) == 0 && is_written)
        return true;
    return cli_fail(error, CXXPROBE_ERROR_SYSTEM, "Cannot write %s: %s", path, g_strerror(errno));
}

static bool is_same_file(const char *path, const struct stat *other)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == other->st_dev && status.st_ino == other->st_ino;
}

static bool is_input(const char *path, const CliProbeOptions *options, const CxxprobeEvents *events)
{
    struct stat status;
    if (g_str_equal(path, "-") || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    for (guint i = 0; i < options->items->len; i++) {
        const CliItem *item = &g_array_index(options->items, CliItem, i);
        if (item->kind == CLI_ITEM_FILE && is_same_file(item->text, &status))
            return true;
    }
    for (size_t i = 0; i < cxxprobe_events_count(events); i++)
        if (is_same_file(cxxprobe_events_at(events, i)->sites->file->path, &status))
            return true;
    return false;
}

static bool export(Run *self, const CxxprobeEvents *events, CxxprobeError **error)
{
    const char *path = self->options->export_path;
    if (is_input(path, self->options, events))
        return cli_fail(error, CXXPROBE_ERROR_INVALID, "%s is an input of this run. Export to another file.", path);
    g_autofree char *text = cxxprobe_events_export(events, error);
    if (!text || (!self->options->change.dry_run && !write_output(path, text, error)))
        return false;
    size_t count = cxxprobe_events_count(events);
    g_autofree char *note =
        g_strdup_printf("%s %zu event%s to %s.", self->options->change.dry_run ? "Would export" : "Exported", count,
                        count == 1 ? "" : "s", path);
    if (!g_str_equal(path, "-"))
        cli_account_note(&self->account, CXXPROBE_NOTE_INFO, note);
    return true;
}

static bool add(Run *self, CxxprobeEvents *events, CxxprobeError **error)
{
    hold_signals(self);
    if (!cxxprobe_probes_add(events, &self->options->change, error))
        return false;
    if (self->options->pid || self->options->namespace_pid)
        cli_account_note(&self->account, CXXPROBE_NOTE_INFO,
                         "A probe is on a file: it fires in every process that runs that file, not only in this one. "
                         "To record one process, use perf record -p PID.");
    return true;
}

/* After a failed add: whether something could not be undone. */
static bool has_any_outcome(const CxxprobeEvents *events)
{
    for (size_t i = 0; i < cxxprobe_events_count(events); i++)
        if (cxxprobe_events_at(events, i)->outcome != CXXPROBE_OUTCOME_NONE)
            return true;
    return false;
}

static bool act_on_specs(Run *self, CxxprobeError **error)
{
    g_auto(CliRequests) requests = {0};
    g_autoptr(CxxprobeEvents) events = cli_requests_resolve(&requests, self->programs, &self->account);
    if (!events)
        return false;
    CliAction action = self->options->action;
    bool is_done = action == CLI_ACTION_ADD      ? add(self, events, error)
                   : action == CLI_ACTION_EXPORT ? export(self, events, error)
                                                 : self->options->json || check_definitions(events, error);
    if (is_done || (self->options->json && has_any_outcome(events)))
        self->events = g_steal_pointer(&events);
    return is_done;
}

static bool refuse_idle_filter(const CxxprobeSelection *selection, CxxprobeError **error)
{
    const char *filter = selection->filter;
    bool is_one_word = !filter[strspn(filter, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")];
    g_autofree char *hint = is_one_word ? g_strdup_printf("\nA whole group is '%s:*'.", filter) : g_strdup("");
    return cli_fail(error, CXXPROBE_ERROR_ABSENT, "\"%s\" does not hit any event%s.%s", filter,
                    selection->targets ? " on that target" : "", hint);
}

/* What the events on the programs of -x or -p may be known by, or NULL if there is neither. A program may be gone. */
static GStrv names_of_targets(Run *self)
{
    const GPtrArray *targets = self->options->targets;
    if (!targets->len && !self->options->pid)
        return NULL;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < MAX(targets->len, 1); i++) {
        const char *target = targets->len ? targets->pdata[i] : NULL;
        g_strv_builder_add(names, cli_programs_label(self->programs, target));
        g_autoptr(CxxprobeError) absence = NULL;
        const GPtrArray *programs = cli_programs_of(self->programs, target, &absence);
        for (guint j = 0; programs && j < programs->len; j++)
            g_strv_builder_add(names, cxxprobe_program_path(programs->pdata[j]));
        g_autofree char *as_path = target && !programs ? g_canonicalize_filename(target, NULL) : NULL;
        if (as_path)
            g_strv_builder_add(names, as_path);
    }
    return g_strv_builder_end(names);
}

static bool delete_events(Run *self, CxxprobeError **error)
{
    const CliProbeOptions *options = self->options;
    CxxprobeSelection selection = {sizeof selection, options->show.filter,
                                   .only_stale = options->action == CLI_ACTION_PRUNE, .names_only = !options->json};
    g_auto(CliRequests) requests = {0};
    g_autoptr(CxxprobeEvents) named = NULL;
    if (options->import_path || options->items->len) {
        selection.events = named = cli_requests_resolve(&requests, self->programs, &self->account);
        if (!named)
            return false;
        selection.requests = &g_array_index(requests.requests, CxxprobeRequest, 0);
        selection.request_count = requests.requests->len;
    }
    g_auto(GStrv) targets = options->items->len ? NULL : names_of_targets(self);
    selection.targets = (const char *const *)targets;
    hold_signals(self);
    if (!cxxprobe_probes_delete(&selection, &options->change, &self->events, error))
        return false;
    if (cxxprobe_events_count(self->events))
        return true;
    /* These two say what should not be there, and so are safe to run twice. */
    if (!named && !selection.only_stale)
        return refuse_idle_filter(&selection, error);
    cli_account_note(&self->account, CXXPROBE_NOTE_INFO, named ? "None of its events is there." : "No event is stale.");
    return true;
}

/* Over the files of a process, what is asked for need only be in one. */
static bool show(Run *self, CliShow function, const char *target, const char *text, CxxprobeError **error)
{
    const GPtrArray *programs = cli_programs_of(self->programs, target, error);
    g_autoptr(CxxprobeError) first_absence = NULL;
    bool is_found = false;
    for (guint i = 0; programs && i < programs->len; i++) {
        g_autoptr(CxxprobeError) failure = NULL;
        if (function(programs->pdata[i], text, &self->options->show, &failure)) {
            is_found = true;
        } else if (failure->code != CXXPROBE_ERROR_ABSENT) {
            *error = g_steal_pointer(&failure);
            return false;
        } else if (!first_absence) {
            first_absence = g_steal_pointer(&failure);
        }
    }
    if (programs && !is_found)
        *error = g_steal_pointer(&first_absence);
    return is_found;
}

static bool show_items(Run *self, CliShow function, CxxprobeError **error)
{
    for (guint i = 0; i < self->options->items->len; i++) {
        const CliItem *item = &g_array_index(self->options->items, CliItem, i);
        if (!show(self, function, item->target, item->text, error))
            return false;
    }
    return true;
}

static bool show_targets(Run *self, CliShow function, const char *text, CxxprobeError **error)
{
    const GPtrArray *targets = self->options->targets;
    for (guint i = 0; i < MAX(targets->len, 1); i++)
        if (!show(self, function, targets->len ? targets->pdata[i] : NULL, text, error))
            return false;
    return true;
}

static bool show_functions(Run *self, CxxprobeError **error)
{
    if (show_targets(self, cli_show_functions, self->options->show.filter, error))
        return true;
    if ((*error)->code == CXXPROBE_ERROR_ABSENT)
        self->account.status = cli_exit_status(CXXPROBE_ERROR_SYSTEM);
    return false;
}

static bool build_index(CxxprobeProgram *program, const char *text G_GNUC_UNUSED,
                        const CliShowOptions *options G_GNUC_UNUSED, CxxprobeError **error)
{
    return cxxprobe_cache_build(program, error);
}

static bool use_index(Run *self, CxxprobeError **error)
{
    const char *verb = self->options->index_verb;
    if (g_str_equal(verb, "build"))
        return show_targets(self, build_index, NULL, error);
    return g_str_equal(verb, "show") ? cli_show_index(self->options->show.results, error) : cxxprobe_cache_clear(error);
}

/* May fail without setting @error, if the account has been told already. */
static bool act(Run *self, CxxprobeError **error)
{
    switch (self->options->action) {
    case CLI_ACTION_DELETE:
    case CLI_ACTION_PRUNE:
        return delete_events(self, error);
    case CLI_ACTION_LIST:
        self->events = cxxprobe_probes_list(self->options->show.filter, &self->options->program, error);
        return self->events;
    case CLI_ACTION_FUNCTIONS:
        return show_functions(self, error);
    case CLI_ACTION_LINES:
        return show_items(self, cli_show_lines, error);
    case CLI_ACTION_VARIABLES:
        return show_items(self, cli_show_variables, error);
    case CLI_ACTION_INDEX:
        return use_index(self, error);
    default:
        return act_on_specs(self, error);
    }
}

static int refuse_usage(CliProbeOptions *options, CxxprobeError *error)
{
    bool is_usage = error->code == CXXPROBE_ERROR_SYNTAX;
    options->action = CLI_ACTION_NONE;
    options->quiet = false;
    CliAccount account;
    cli_account_init(&account, options);
    cli_account_failure(&account, error, (CliOrigin){0}, NULL);
    if (is_usage)
        cli_message("Usage: cxxprobe -x TARGET [-D] SPEC | -l | -d FILTER | ...   See cxxprobe --help.");
    return cli_account_finish(&account, NULL);
}

int cli_probe(int argc, char **argv)
{
    g_auto(CliProbeOptions) options;
    CxxprobeError *error = NULL;
    if (!cli_probe_options_parse(&options, argc, argv, &error))
        return refuse_usage(&options, error);
    if (options.action == CLI_ACTION_HELP)
        cli_probe_print_help();
    if (options.action == CLI_ACTION_VERSION)
        printf("cxxprobe %s\n", cxxprobe_version());
    if (options.action >= CLI_ACTION_HELP)
        return 0;

    CxxprobeTargetQuery scope = {.pid = options.pid, .namespace_pid = options.namespace_pid};
    g_autoptr(CliPrograms) programs = cli_programs_new(&options.program, scope);
    Run run = {&options, .programs = programs};
    cli_account_init(&run.account, &options);
    if (!act(&run, &error) && error)
        cli_account_failure(&run.account, error, (CliOrigin){0}, NULL);
    int status = cli_account_finish(&run.account, run.events);
    cxxprobe_events_free(run.events);
    /* A shell stops a script only if the command has died of the signal. */
    if (run.was_interrupted && fflush(stdout) == 0)
        sigprocmask(SIG_UNBLOCK, &run.held, NULL);
    return status;
}
