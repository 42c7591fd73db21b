#include "live/session.h"
#include "base/error.h"
#include "base/note.h"
#include "live/bpf.h"
#include "live/collector.h"
#include "live/command.h"
#include "live/descriptors.h"
#include "live/dispatch.h"
#include "live/inquiry.h"
#include "live/overhead.h"
#include "live/semaphores.h"
#include "live/shortcut.h"
#include "probe/events.h"
#include "tracefs/tracefs.h"
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEFAULT_STRING_SIZE 256
#define DEFAULT_STACK_SIZE (16 << 10)
#define DEFAULT_BUFFER_SIZE (8 << 20)
#define DEFAULT_BUFFER_SIZE_WITH_STACKS (64 << 20)
/* BPF reaches 15 bits far into a record, and a perf record has 16 bits for its size. */
#define MAX_VALUES_SIZE INT16_MAX
#define MAX_STRING_SIZE (CXP_STACK_PIECE - 1)
#define MAX_STACK_SIZE (56 << 10)
#define MIN_BUFFER_SIZE (256 << 10)
#define MAX_BUFFER_SIZE (1 << 30)

struct CxxprobeTrace {
    CxxprobeTraceOptions options;
    CxpAgenda agenda;
    CxpInquiry *inquiry;
    CxpDispatch dispatch;
    CxpScope scope;
    CxpCommand *command;
    GArray *descriptors;
    int stop, process;
    CxxprobeTraceSummary summary;
};

static bool settle_size(uint32_t *size, uint32_t usual, uint32_t most, const char *what, GError **error)
{
    if (!*size)
        *size = usual;
    return *size <= most || cxp_fail(error, CXXPROBE_ERROR_LIMIT, "The %s size can be %u bytes at most.", what, most);
}

static bool settle_options(CxxprobeTraceOptions *options, GError **error)
{
    if (!options->programs || !*options->programs || !options->specs || !*options->specs)
        return cxp_fail(error, CXXPROBE_ERROR_INVALID, "A trace needs a program and a spec.");
    if (options->command && (options->pid || !*options->command))
        return cxp_fail(error, CXXPROBE_ERROR_INVALID, "Give either a process or a command to trace.");
    if (options->with_stacks && options->mode != CXXPROBE_TRACE_HITS)
        return cxp_fail(error, CXXPROBE_ERROR_INVALID, "Counts and latencies have no stacks.");
    if (!settle_size(&options->string_size, DEFAULT_STRING_SIZE, MAX_STRING_SIZE, "string", error) ||
        !settle_size(&options->stack_size, DEFAULT_STACK_SIZE, MAX_STACK_SIZE, "stack", error) ||
        !settle_size(&options->buffer_size,
                     options->with_stacks ? DEFAULT_BUFFER_SIZE_WITH_STACKS : DEFAULT_BUFFER_SIZE, MAX_BUFFER_SIZE,
                     "buffer", error))
        return false;
    options->stack_size = options->with_stacks ? (options->stack_size + CXP_STACK_PIECE - 1) & -CXP_STACK_PIECE : 0;
    options->buffer_size = 1U << g_bit_storage(MAX(options->buffer_size, MIN_BUFFER_SIZE) - 1);
    return true;
}

static bool choose_mechanism(CxxprobeTraceOptions *options, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (options->mechanism != CXXPROBE_TRACE_BY_TRACEFS && cxp_bpf_check_support(&cause)) {
        options->mechanism = CXXPROBE_TRACE_BY_BPF;
        return true;
    }
    if (options->mechanism == CXXPROBE_TRACE_BY_BPF)
        return cxp_fail(error, cause->code, "Cannot trace with BPF: %s.", cause->message);
    if (cause)
        cxp_note(&options->listener, CXXPROBE_NOTE_TRACE, "Using tracefs, not BPF: %s.", cause->message);
    options->mechanism = CXXPROBE_TRACE_BY_TRACEFS;
    g_autoptr(CxpTracefs) tracefs = cxp_tracefs_open(true, error);
    return tracefs != NULL;
}

static bool check_record_sizes(const CxpAgenda *agenda, GError **error)
{
    for (guint i = 0; i < agenda->points->len; i++)
        if (g_array_index(agenda->points, CxpPoint, i).record_size > MAX_VALUES_SIZE)
            return cxp_fail(error, CXXPROBE_ERROR_LIMIT,
                            "The values of one hit can take %d bytes at most. Ask for fewer, or for shorter strings.",
                            MAX_VALUES_SIZE);
    return true;
}

static bool plan(CxpSession *self, GError **error)
{
    const CxxprobeTraceOptions *options = &self->options;
    self->inquiry = cxp_inquiry_new(options, &self->agenda, error);
    if (!self->inquiry)
        return false;
    self->dispatch = (CxpDispatch){
        .agenda = &self->agenda,
        .calls = options->mode == CXXPROBE_TRACE_LATENCY ? cxp_calls_new(options->uretprobe) : NULL,
        .stacks = options->with_stacks ? cxp_stacks_new(&self->agenda, options) : NULL,
        .family = options->command && options->mechanism == CXXPROBE_TRACE_BY_TRACEFS ? cxp_family_new(self->scope.pid)
                                                                                      : NULL,
    };
    cxp_points_take_shortcuts(self->agenda.points);
    const GPtrArray *traced = cxp_tally_all(self->agenda.tally);
    self->summary = (CxxprobeTraceSummary){.traced = (const CxxprobeTraced *const *)traced->pdata,
                                           .traced_count = traced->len,
                                           .mechanism = options->mechanism};
    return check_record_sizes(&self->agenda, error);
}

static bool take_scope(CxpSession *self, GError **error)
{
    self->scope = (CxpScope){self->options.pid ? CXP_SCOPE_PROCESS : CXP_SCOPE_EVERYONE, self->options.pid};
    if (self->options.command) {
        self->command = cxp_command_hold(self->options.command, error);
        if (!self->command)
            return false;
        self->scope = (CxpScope){CXP_SCOPE_COMMAND, cxp_command_pid(self->command)};
    }
    self->summary.pid = self->scope.pid;
    self->stop = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!cxp_descriptors_add(self->descriptors, self->stop))
        return cxp_fail_errno(error, "cannot make an event descriptor");
    if (!self->scope.pid)
        return true;
    self->process = (int)syscall(SYS_pidfd_open, self->scope.pid, 0);
    if (cxp_descriptors_add(self->descriptors, self->process))
        return true;
    if (errno == EINVAL || errno == ENOENT)
        return cxp_fail(error, CXXPROBE_ERROR_INVALID,
                        "%d is a thread. Give its process, and --where '$tid == %d' for that thread alone.",
                        self->scope.pid, self->scope.pid);
    return cxp_fail_errno(error, "cannot follow process %d", self->scope.pid);
}

static bool check_whole(const CxpSession *self, GError **error)
{
    for (CxpProgram *const *program = self->options.programs; *program; program++)
        if (!cxp_program_check_whole(*program, error))
            return false;
    return true;
}

CxpSession *cxp_session_new(const CxxprobeTraceOptions *options, GError **error)
{
    g_autoptr(CxpSession) self = g_new(CxpSession, 1);
    *self = (CxpSession){.options = *options, .descriptors = cxp_descriptors_new(), .process = -1};
    cxp_agenda_init(&self->agenda);
    if (!settle_options(&self->options, error) || !choose_mechanism(&self->options, error) || !take_scope(self, error))
        return NULL;
    bool is_planned = plan(self, error);
    return check_whole(self, error) && is_planned ? g_steal_pointer(&self) : NULL;
}

void cxp_session_free(CxpSession *self)
{
    if (!self)
        return;
    cxp_command_free(self->command);
    cxp_family_free(self->dispatch.family);
    cxp_stacks_free(self->dispatch.stacks);
    cxp_calls_free(self->dispatch.calls);
    cxp_agenda_clear(&self->agenda);
    cxp_inquiry_free(self->inquiry);
    g_array_unref(self->descriptors);
    g_free(self);
}

static bool raise_semaphores(void *semaphores)
{
    return cxp_semaphores_raise(semaphores);
}

static bool start_command(CxpSession *self, CxpSemaphores *semaphores, GError **error)
{
    CxpLoadWatcher watcher = {raise_semaphores, semaphores};
    return cxp_command_release(self->command, cxp_semaphores_are_up(semaphores) ? NULL : &watcher, error) &&
           cxp_semaphores_check(semaphores, error);
}

/* Returns once the probes are out. */
static bool collect(CxpSession *self, CxpSource *hits, CxpSource *tasks, CxpSemaphores *semaphores, GError **error)
{
    uint64_t duration = self->options.duration_ns, start = self->summary.start_ns;
    CxpCollection collection = {hits, tasks, self->stop, self->process,
                                .deadline = duration ? start + MIN(duration, UINT64_MAX - start) : UINT64_MAX};
    g_autoptr(CxpCollector) collector = cxp_collector_start(&collection, error);
    if (!collector)
        return false;
    const CxxprobeHitHandler *handler = &self->dispatch.handler;
    if (handler->start)
        handler->start(handler->data);
    bool has_started = !self->command || start_command(self, semaphores, error), wants_more = has_started;
    if (!has_started)
        cxp_session_stop(self);
    for (CxpBatch *batch; (batch = cxp_collector_next(collector)); cxp_batch_free(batch))
        if (wants_more && !(wants_more = cxp_dispatch_batch(&self->dispatch, batch)))
            cxp_session_stop(self);
    self->summary.end_ns = cxp_collector_end_time(collector);
    return has_started;
}

static bool has_stepped_entry(const CxpAgenda *agenda)
{
    for (guint i = 0; i < agenda->watches->len; i++) {
        const CxpWatch *first = ((const GPtrArray *)agenda->watches->pdata[i])->pdata[0];
        if (first->role == CXP_WATCH_ENTER && !g_array_index(agenda->points, CxpPoint, i).is_emulated)
            return true;
    }
    return false;
}

static void summarise(CxpSession *self, CxpSource *source)
{
    CxpLosses losses = {0};
    g_autofree uint64_t *hits = g_new0(uint64_t, self->agenda.points->len);
    source->add_totals(source, &losses, hits);
    cxp_dispatch_finish(&self->dispatch, hits);
    if (self->dispatch.stacks)
        cxp_stacks_finish(self->dispatch.stacks);
    self->summary.lost_hits = losses.hits;
    self->summary.lost_threads = self->dispatch.family ? cxp_family_lost(self->dispatch.family) : losses.tasks;
    self->summary.undecided_hits = self->dispatch.undecided_hits;
    if (self->dispatch.calls) {
        CxpOverhead overhead = cxp_overhead_measure(&self->options, has_stepped_entry(&self->agenda));
        self->summary.timing_error_ns = overhead.timing_error_ns;
        self->summary.call_overhead_ns = overhead.per_call_ns;
    }
}

/* The kernel looks each path up again, and would put our offsets on whatever it finds there. */
static bool check_files(const CxpAgenda *agenda, GError **error)
{
    g_autoptr(GHashTable) checked = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < agenda->points->len; i++) {
        const CxpPoint *point = &g_array_index(agenda->points, CxpPoint, i);
        CxpBinary *binary = cxp_program_binary(point->program);
        CxpFileIdentity identity = cxp_file_identity(cxp_elf_file_stat(cxp_binary_file(binary)));
        if (g_hash_table_add(checked, binary) && (!cxp_program_check_whole(point->program, error) ||
                                                  !cxp_file_check_unchanged(point->path, identity, error)))
            return false;
    }
    return true;
}

bool cxp_session_run(CxpSession *self, const CxxprobeHitHandler *handler, GError **error)
{
    const CxxprobeTraceOptions *options = &self->options;
    self->dispatch.handler = handler ? *handler : (CxxprobeHitHandler){0};
    if (options->mode != CXXPROBE_TRACE_HITS)
        self->dispatch.handler.hit = NULL;
    g_autoptr(CxpSource) tasks = NULL;
    if ((self->dispatch.stacks || self->dispatch.family) &&
        !(tasks = cxp_task_source_new(self->dispatch.stacks != NULL, error)))
        return false;
    if (self->dispatch.stacks)
        cxp_stacks_read_maps(self->dispatch.stacks, self->scope);
    CxpAttachment attachment = {
        .points = (const CxpPoint *)self->agenda.points->data,
        .point_count = self->agenda.points->len,
        .scope = self->scope,
        .buffer_size = options->buffer_size,
        .stack_size = options->stack_size,
        .counts_only = cxp_dispatch_only_counts(&self->dispatch),
        .listener = &options->listener,
    };
    g_autoptr(CxpSource) hits =
        check_files(&self->agenda, error) ? cxp_hit_source_new(options->mechanism, &attachment, error) : NULL;
    if (!hits || !check_files(&self->agenda, error))
        return false;
    self->summary.start_ns = hits->start_time;
    g_autoptr(CxpSemaphores) semaphores = cxp_semaphores_new(&attachment);
    if (!self->command && !cxp_semaphores_raise(semaphores))
        return cxp_semaphores_check(semaphores, error);
    if (!collect(self, hits, tasks, semaphores, error))
        return false;
    summarise(self, hits);
    return true;
}

void cxp_session_stop(CxpSession *self)
{
    int saved = errno;
    eventfd_write(self->stop, 1);
    errno = saved;
}

const CxxprobeTraceSummary *cxp_session_summary(const CxpSession *self)
{
    return &self->summary;
}

bool cxp_session_wait(CxpSession *self, int timeout_ms, int *wait_status)
{
    eventfd_t stops;
    eventfd_read(self->stop, &stops);
    struct pollfd watched[] = {{self->process, POLLIN, 0}, {self->stop, POLLIN, 0}};
    if (self->command)
        TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), timeout_ms));
    return self->command && cxp_command_has_ended(self->command, wait_status);
}
