#include "samples/recording.h"

#include "base/error.h"
#include "base/note.h"
#include "samples/backlog.h"
#include "samples/sample_chain.h"
#include "samples/sources.h"
#include "samples/tasks.h"
#include "samples/tracepoint.h"
#include <fcntl.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

struct CxxprobeRecording {
    char *name, *symfs, *kallsyms;
    int own_fd;             /* or -1 */
    struct utsname machine; /* this one, which stands in where the recording does not tell its own */
    CxpModules *modules;
    CxpHeader header;
    CxpSources *sources; /* NULL once they have ended */
    CxpTasks *tasks;
    CxpChain *chain;
    CxpModule *kernel;
    CxpBacklog *backlog; /* NULL unless samples wait in it */
    bool has_read_all;

    uint64_t damaged_records;
    /* The kernel tells of a full buffer when there is room again, and newer perf adds up the same losses at the end. */
    uint64_t lost_records, lost_samples;
    uint64_t stacks, deep_stacks;

    CxxprobeRecordingInfo info;
    GPtrArray *shown_events;
    CxpRawSample raw;
    CxxprobeSample sample;
    GString *fields;
};

static CxpRecording *recording_new(const char *name, const CxxprobeRecordingOptions *options)
{
    CxpRecording *self = g_new(CxpRecording, 1);
    *self = (CxpRecording){
        .name = g_strdup(name),
        .symfs = g_strdup(options->symfs),
        .kallsyms = g_strdup(options->kallsyms),
        .own_fd = -1,
        .chain = cxp_chain_new(options->max_depth ? options->max_depth : CXP_DEFAULT_CHAIN_DEPTH),
        .shown_events = g_ptr_array_new(),
        .fields = g_string_new(NULL),
    };
    uname(&self->machine);
    self->modules = cxp_modules_new(&(CxpModuleOptions){
        .listener = options->listener,
        .symfs = self->symfs,
        .kallsyms = self->kallsyms,
        .with_parameters = options->with_parameters,
        .no_inlines = options->no_inlines,
        .no_lines = options->no_lines,
        .no_cache = options->no_cache,
        .trusts_any_owner = options->trusts_any_owner,
    });
    self->kernel = cxp_modules_kernel(self->modules, 0);
    self->tasks = cxp_tasks_new(self->modules);
    cxp_header_init(&self->header, cxp_modules_origin(self->modules));
    return self;
}

void cxp_recording_free(CxpRecording *self)
{
    if (!self)
        return;
    cxp_sources_free(self->sources);
    cxp_header_clear(&self->header);
    cxp_backlog_free(self->backlog);
    cxp_chain_free(self->chain);
    cxp_tasks_free(self->tasks);
    cxp_modules_free(self->modules);
    if (self->own_fd >= 0)
        close(self->own_fd);
    g_ptr_array_unref(self->shown_events);
    g_string_free(self->fields, true);
    g_free(self->name);
    g_free(self->symfs);
    g_free(self->kallsyms);
    g_free(self);
}

static bool start(CxpRecording *self, int fd, const char *folder, GError **error)
{
    CxpOrigin *origin = self->header.origin;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return cxp_fail_errno(error, "%s", self->name);
    if (S_ISREG(status.st_mode)) {
        if (!origin->options.trusts_any_owner && !cxp_origin_check_owner(&status, self->name, error))
            return false;
        origin->ended = status.st_mtim;
        /* To read ahead in a pipe could hold back samples that have arrived. */
        cxp_module_defer_names(self->kernel);
    }
    self->sources = cxp_sources_open(fd, self->name, folder, &self->header, error);
    return self->sources != NULL;
}

CxpRecording *cxp_recording_open_fd(int fd, const char *name, const CxxprobeRecordingOptions *options, GError **error)
{
    g_autoptr(CxpRecording) self = recording_new(name, options);
    return start(self, fd, NULL, error) ? g_steal_pointer(&self) : NULL;
}

CxpRecording *cxp_recording_open(const char *path, const CxxprobeRecordingOptions *options, GError **error)
{
    const char *folder = g_file_test(path, G_FILE_TEST_IS_DIR) ? path : NULL;
    g_autofree char *file = folder ? g_build_filename(folder, "data", NULL) : g_strdup(path);
    g_autoptr(CxpRecording) self = recording_new(file, options);
    self->own_fd = open(file, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (self->own_fd < 0) {
        cxp_error_set_errno(error, "%s", file);
        return NULL;
    }
    return start(self, self->own_fd, folder, error) ? g_steal_pointer(&self) : NULL;
}

const CxxprobeRecordingInfo *cxp_recording_info(CxpRecording *self)
{
    const GPtrArray *events = cxp_recorded_events_all(self->header.events);
    g_ptr_array_set_size(self->shown_events, 0);
    for (guint i = 0; i < events->len; i++) {
        CxpRecordedEvent *event = events->pdata[i];
        /* perf adds a dummy event to be told of maps and threads. */
        if (event->attr.type != PERF_TYPE_SOFTWARE || event->attr.config != PERF_COUNT_SW_DUMMY)
            g_ptr_array_add(self->shown_events, &event->shown);
    }
    const CxpOrigin *origin = self->header.origin;
    self->info = (CxxprobeRecordingInfo){
        .host = origin->host,
        .release = origin->release,
        .arch = self->header.arch,
        .perf_version = self->header.perf_version,
        .command_line = self->header.command_line,
        .ended = origin->ended.tv_sec,
        .events = (const CxxprobeRecordedEvent *const *)self->shown_events->pdata,
        .event_count = self->shown_events->len,
        .lost_samples = MAX(self->lost_records, self->lost_samples),
    };
    return &self->info;
}

static const char *print_fields(CxpRecording *self, const CxpTracepoint *tracepoint, const CxpRawSample *raw)
{
    if (!tracepoint || !(raw->event->attr.sample_type & PERF_SAMPLE_RAW))
        return NULL;
    g_string_truncate(self->fields, 0);
    cxp_tracepoint_print(tracepoint, (CxpBytes){raw->raw.at, cxp_reader_left(&raw->raw)}, self->fields);
    return self->fields->str;
}

static bool read_sample(CxpRecording *self, const CxpRecord *record)
{
    CxpRawSample raw;
    if (!cxp_recorded_events_parse(self->header.events, record, &raw))
        return false;
    const CxpTracepoint *tracepoint =
        raw.event->shown.is_tracepoint
            ? g_hash_table_lookup(self->header.tracepoints, GSIZE_TO_POINTER(raw.event->attr.config))
            : NULL;
    CxpThread thread = cxp_tasks_thread(self->tasks, raw.pid, raw.tid);
    CxpSampleContext context = {
        .modules = self->modules,
        .process = thread.process,
        .arch = self->header.arch ? self->header.arch : self->machine.machine,
        .mode = cxp_record_mode(record),
        .has_returned = tracepoint && cxp_tracepoint_has_returned(tracepoint),
    };
    self->header.origin->sample_time = raw.time;
    cxp_sample_chain(self->chain, &raw, &context);
    self->stacks++;
    /* A copy is shorter than was asked for where the stack ends, or has a page that was never touched. */
    self->deep_stacks +=
        cxp_chain_ran_past_copy(self->chain) && cxp_reader_left(&raw.stack) == raw.event->attr.sample_stack_user;
    self->raw = raw;
    self->sample = (CxxprobeSample){
        .event = &raw.event->shown,
        .thread = thread.name,
        .pid = raw.pid,
        .tid = raw.tid,
        .cpu = raw.cpu,
        .time = raw.time,
        .period = raw.period,
        .ip = raw.ip,
        .data_address = raw.data_address,
        .fields = print_fields(self, tracepoint, &raw),
        .stack = cxp_chain_stack(self->chain),
    };
    return true;
}

/* Makes the last sample that of the next event in its group. */
static bool take_counter(CxpRecording *self)
{
    const CxpRecordedEvent *event =
        cxp_recorded_events_take_counter(self->header.events, &self->raw, &self->sample.period);
    if (!event)
        return false;
    self->sample.event = &event->shown;
    if (event != self->raw.event)
        self->sample.fields = NULL;
    return true;
}

static void count_losses(CxpRecording *self, CxpRecord *record)
{
    if (record->type == PERF_RECORD_LOST) {
        cxp_reader_u64(&record->body); /* the event */
        self->lost_records += cxp_reader_u64(&record->body);
    } else if (record->type == PERF_RECORD_LOST_SAMPLES) {
        self->lost_samples += cxp_reader_u64(&record->body);
    }
}

static void finish(CxpRecording *self)
{
    g_clear_pointer(&self->sources, cxp_sources_free);
    cxp_modules_check(self->modules);
    const CxxprobeListener *listener = &self->header.origin->options.listener;
    if (self->damaged_records)
        cxp_note(listener, CXXPROBE_NOTE_WARNING,
                 "%s is damaged: %" PRIu64 " of its records made no sense, and were left out.", self->name,
                 self->damaged_records);
    uint64_t lost = cxp_recording_info(self)->lost_samples;
    if (lost)
        cxp_note(listener, CXXPROBE_NOTE_WARNING,
                 "%" PRIu64
                 " samples were lost while recording. Give perf record a larger buffer (-m), or sample less often.",
                 lost);
    if (self->deep_stacks > self->stacks / 20)
        cxp_note(listener, CXXPROBE_NOTE_WARNING,
                 "%" PRIu64 " of %" PRIu64
                 " stacks lack their outer callers, being deeper than the part that was recorded. "
                 "perf record --call-graph dwarf,65528 takes the most.",
                 self->deep_stacks, self->stacks);
}

/* Moves self->sample on. */
static bool advance(CxpRecording *self)
{
    if (self->has_read_all)
        return false;
    if (take_counter(self))
        return true;
    for (CxpBytes bytes; cxp_sources_next(self->sources, &bytes);) {
        CxpRecord record = cxp_record_parse(bytes);
        if (record.type != PERF_RECORD_SAMPLE) {
            self->damaged_records += !cxp_tasks_apply(self->tasks, bytes);
            count_losses(self, &record);
        } else if (!read_sample(self, &record)) {
            self->damaged_records++;
        } else if (!cxp_reader_left(&self->raw.counters) || take_counter(self)) {
            return true;
        }
    }
    self->has_read_all = true;
    return false;
}

static void fill_backlog(void *data)
{
    CxpRecording *self = data;
    while (advance(self) && cxp_backlog_add(self->backlog, &self->sample))
        ;
}

/* The samples that follow open the programs and read their debug info, which need not wait for the kernel's names. */
static const CxxprobeSample *name_kernel_frames(CxpRecording *self)
{
    self->backlog = cxp_backlog_new();
    cxp_backlog_add(self->backlog, &self->sample);
    cxp_module_settle_names(self->kernel, fill_backlog, self);
    return cxp_backlog_take(self->backlog);
}

const CxxprobeSample *cxp_recording_next(CxpRecording *self)
{
    const CxxprobeSample *waiting = self->backlog ? cxp_backlog_take(self->backlog) : NULL;
    if (waiting)
        return waiting;
    g_clear_pointer(&self->backlog, cxp_backlog_free);
    if (advance(self))
        return cxp_module_owes_names(self->kernel) ? name_kernel_frames(self) : &self->sample;
    if (self->sources)
        finish(self);
    return NULL;
}
