#include "cli/probe_requests.h"
#include "cli/probe_file.h"
#include <errno.h>

/* Far above any real probe file or export, and well below what /dev/zero has to offer. */
#define MAX_INPUT_BYTES 250000000

/* One thing that the user wrote: a request, or something that has failed already. */
typedef struct Source {
    CliOrigin origin;
    bool is_bare;
    CxxprobeError *error; /* NULL for a request */
} Source;

typedef struct Gatherer {
    CliRequests *result;
    CliPrograms *programs;
    CliAccount *account;
    const char *target;
    const GPtrArray *opened; /* NULL until the target is first needed, or if it has failed */
    bool has_failed;
    bool is_lenient; /* a target may be gone */
} Gatherer;

void cli_requests_clear(CliRequests *self)
{
    if (!self->requests)
        return;
    g_array_unref(self->requests);
    g_array_unref(self->sources);
    g_string_chunk_free(self->strings);
}

static const char *name_of_input(const char *path)
{
    return g_str_equal(path, "-") ? "<stdin>" : path;
}

static GString *read_input(const char *path, CxxprobeError **error)
{
    FILE *stream = g_str_equal(path, "-") ? stdin : fopen(path, "re");
    g_autoptr(GString) text = g_string_new(NULL);
    char block[1 << 16];
    for (size_t count; stream && text->len <= MAX_INPUT_BYTES && (count = fread(block, 1, sizeof block, stream));)
        g_string_append_len(text, block, (gssize)count);
    int cause = !stream || ferror(stream) ? errno : text->len > MAX_INPUT_BYTES ? EFBIG : 0;
    if (stream && stream != stdin)
        fclose(stream);
    if (!cause)
        return g_steal_pointer(&text);
    cli_fail(error, cause == EACCES ? CXXPROBE_ERROR_PERMISSION : CXXPROBE_ERROR_NO_FILE, "cannot read it: %s.",
             g_strerror(cause));
    return NULL;
}

static void add_failure(Gatherer *self, CliOrigin origin, CxxprobeError *error)
{
    g_array_append_vals(self->result->sources, &(Source){origin, .error = error}, 1);
}

static void set_target(Gatherer *self, const char *target)
{
    self->target = target;
    self->opened = NULL;
    self->has_failed = false;
}

/* A target that fails is reported once. Its specs are then only checked. */
static void open_target(Gatherer *self, CliOrigin origin)
{
    CxxprobeError *error = NULL;
    if (self->opened || self->has_failed || (self->opened = cli_programs_of(self->programs, self->target, &error)))
        return;
    self->has_failed = true;
    if (self->is_lenient && self->target)
        cxxprobe_error_free(error);
    else
        add_failure(self, origin, error);
}

static void add_request(Gatherer *self, const char *spec, Source source)
{
    open_target(self, self->target ? (CliOrigin){0} : source.origin);
    CxxprobeRequest request = {
        .spec = g_string_chunk_insert(self->result->strings, spec),
        .target = cli_programs_label(self->programs, self->target),
        .programs = self->opened ? (CxxprobeProgram *const *)self->opened->pdata : NULL,
        .program_count = self->opened ? self->opened->len : 0,
    };
    g_array_append_val(self->result->requests, request);
    g_array_append_val(self->result->sources, source);
}

static void add_file(Gatherer *self, const char *path)
{
    CliOrigin origin = {name_of_input(path), 0};
    CxxprobeError *error = NULL;
    g_autoptr(GString) text = read_input(path, &error);
    if (!text) {
        add_failure(self, origin, error);
        return;
    }
    g_autoptr(GArray) lines = cli_probe_file_parse(text->str, text->len);
    if (!lines->len) {
        g_autofree char *warning = g_strdup_printf("%s holds no spec.", origin.file);
        cli_account_note(self->account, CXXPROBE_NOTE_WARNING, warning);
    }
    for (guint i = 0; i < lines->len; i++) {
        const CliProbeLine *line = &g_array_index(lines, CliProbeLine, i);
        origin.line = line->number;
        if (line->kind == CLI_LINE_SPEC) {
            add_request(self, line->text, (Source){.origin = origin});
        } else if (line->kind == CLI_LINE_TARGET) {
            set_target(self, g_string_chunk_insert(self->result->strings, line->text));
            open_target(self, origin);
        } else {
            cli_fail(&error, CXXPROBE_ERROR_SYNTAX, "%s.", line->text);
            add_failure(self, origin, error);
        }
    }
}

static void gather(CliRequests *self, CliPrograms *programs, CliAccount *account)
{
    const CliProbeOptions *options = account->options;
    Gatherer gatherer = {self, programs, account, .is_lenient = options->resolve.keep_going};
    for (guint i = 0; i < options->items->len; i++) {
        const CliItem *item = &g_array_index(options->items, CliItem, i);
        if (item->target != gatherer.target)
            set_target(&gatherer, item->target);
        if (item->kind == CLI_ITEM_FILE)
            add_file(&gatherer, item->text);
        else
            add_request(&gatherer, item->text, (Source){.is_bare = item->kind == CLI_ITEM_BARE});
    }
}

static void report_failures(const CliRequests *self, CliAccount *account)
{
    for (guint i = 0, next_request = 0; i < self->sources->len; i++) {
        const Source *source = &g_array_index(self->sources, Source, i);
        if (source->error) {
            cli_account_failure(account, source->error, source->origin, NULL);
            continue;
        }
        CxxprobeRequest *request = &g_array_index(self->requests, CxxprobeRequest, next_request++);
        bool is_syntax = request->error && request->error->code == CXXPROBE_ERROR_SYNTAX;
        /* To perf, only the spec of an option is a matter of usage. */
        if (is_syntax && source->is_bare && !account->status)
            account->status = CLI_EXIT_INVALID;
        if (is_syntax || (request->error && !account->options->resolve.keep_going))
            cli_account_failure(account, g_steal_pointer(&request->error), source->origin, request->spec);
        g_clear_pointer(&request->error, cxxprobe_error_free);
    }
}

/* In a process, the file of that build wherever it is; else the one at the exported path, as the process sees it. */
static CxxprobeProgram *counterpart(CliPrograms *programs, const CliProbeOptions *options, const CxxprobeFile *file,
                                    CxxprobeError **error)
{
    const GPtrArray *found = cli_programs_of(programs, options->pid ? NULL : file->path, error);
    for (guint i = 0; found && i < found->len; i++)
        if (!g_strcmp0(cxxprobe_program_build_id(found->pdata[i]), file->build_id))
            return found->pdata[i];
    if (found && options->pid)
        cli_fail(error, CXXPROBE_ERROR_INVALID,
                 "Process %d has not mapped the build of %s that the probes were exported for (build id %s). Export "
                 "them again from the build that it runs.",
                 options->pid, file->path, file->build_id);
    return found && !options->pid ? found->pdata[0] : NULL;
}

static bool add_counterparts(GPtrArray *stand_ins, CliPrograms *programs, const CliProbeOptions *options,
                             const CxxprobeEvents *events, CxxprobeError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < cxxprobe_events_count(events) && !*error; i++) {
        const CxxprobeEvent *event = cxxprobe_events_at(events, i);
        for (size_t j = 0; j < event->site_count && !*error; j++)
            if (g_hash_table_add(seen, (gpointer)event->sites[j].file))
                g_ptr_array_add(stand_ins, counterpart(programs, options, event->sites[j].file, error));
    }
    return !*error;
}

static bool bind_imported(CxxprobeEvents *events, CliPrograms *programs, const CliProbeOptions *options,
                          CxxprobeError **error)
{
    g_autoptr(GPtrArray) stand_ins = g_ptr_array_new();
    for (guint i = 0; i < options->targets->len; i++) {
        const GPtrArray *opened = cli_programs_of(programs, options->targets->pdata[i], error);
        if (!opened)
            return false;
        g_ptr_array_add(stand_ins, opened->pdata[0]);
    }
    if (!stand_ins->len && (options->pid || options->namespace_pid) &&
        !add_counterparts(stand_ins, programs, options, events, error))
        return false;
    return cxxprobe_events_bind(events, (CxxprobeProgram *const *)stand_ins->pdata, stand_ins->len, error);
}

static CxxprobeEvents *import(CliPrograms *programs, const CliProbeOptions *options, CxxprobeError **error)
{
    g_autoptr(GString) text = read_input(options->import_path, error);
    g_autoptr(CxxprobeEvents) events = text ? cxxprobe_events_parse(text->str, text->len, error) : NULL;
    if (events && options->action != CLI_ACTION_DELETE && !bind_imported(events, programs, options, error))
        return NULL;
    return g_steal_pointer(&events);
}

CxxprobeEvents *cli_requests_resolve(CliRequests *self, CliPrograms *programs, CliAccount *account)
{
    const CliProbeOptions *options = account->options;
    *self = (CliRequests){g_array_new(false, false, sizeof(CxxprobeRequest)), g_array_new(false, false, sizeof(Source)),
                          g_string_chunk_new(4096)};
    g_autoptr(CxxprobeEvents) events = NULL;
    if (options->import_path) {
        CxxprobeError *error = NULL;
        if (!(events = import(programs, options, &error)))
            cli_account_failure(account, error, (CliOrigin){name_of_input(options->import_path), 0}, NULL);
    } else {
        gather(self, programs, account);
        events = cxxprobe_resolve(&g_array_index(self->requests, CxxprobeRequest, 0), self->requests->len,
                                  &options->resolve, NULL);
        report_failures(self, account);
    }
    return account->status ? NULL : g_steal_pointer(&events);
}
