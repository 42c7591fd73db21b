#include "samples/sources.h"

#include "base/error.h"
#include "base/note.h"
#include "samples/order.h"
#include "samples/stream.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Two rounds of a large machine fit in the first. The files of a folder have no rounds, but they are read side by
 * side, and each is nearly in order. */
#define MAX_WAITING_BYTES (512 << 20)
#define MAX_WAITING_BYTES_OF_FOLDER (32 << 20)
#define PROGRESS_INTERVAL (G_USEC_PER_SEC / 5)
#define PROGRESS_TITLE "Reading samples"

typedef struct Source {
    char *name;
    int own_fd;        /* or -1 */
    CxpStream *stream; /* NULL once it has ended */
    uint64_t time;     /* of its last record */
} Source;

struct CxpSources {
    CxpHeader *header;
    const CxxprobeListener *listener;
    GPtrArray *all;
    CxpOrder *order;
    bool has_ended, has_warned;

    uint64_t records_put, records_taken;
    uint64_t bytes_read, total_bytes; /* the total is 0 for a pipe */
    int64_t next_progress;
    bool has_shown_progress;
};

static void source_free(void *data)
{
    Source *source = data;
    cxp_stream_free(source->stream);
    if (source->own_fd >= 0)
        close(source->own_fd);
    g_free(source->name);
    g_free(source);
}

static Source *add_source(CxpSources *self, int fd, const char *name, uint64_t size)
{
    Source *source = g_new(Source, 1);
    *source = (Source){.name = g_strdup(name), .own_fd = -1, .stream = cxp_stream_new(fd, size)};
    g_ptr_array_add(self->all, source);
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        self->total_bytes += status.st_size;
    return source;
}

static bool add_folder(CxpSources *self, const char *folder, GError **error)
{
    for (unsigned number = 0;; number++) {
        g_autofree char *path = g_strdup_printf("%s/data.%u", folder, number);
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (fd < 0)
            return (errno == ENOENT && number > 0) || cxp_fail_errno(error, "%s", path);
        add_source(self, fd, path, CXP_STREAM_UNBOUNDED)->own_fd = fd;
    }
}

void cxp_sources_free(CxpSources *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->all);
    cxp_order_free(self->order);
    g_free(self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpSources, cxp_sources_free)

static void end_progress(CxpSources *self)
{
    if (self->has_shown_progress)
        cxp_progress(self->listener, PROGRESS_TITLE, self->total_bytes, self->total_bytes);
}

/* Reading runs ahead of the work on the samples, so what is still waiting does not count. */
static void show_progress(CxpSources *self)
{
    int64_t now = self->listener->progress ? g_get_monotonic_time() : 0;
    if (now < self->next_progress)
        return;
    uint64_t done = (uint64_t)((double)self->bytes_read * (double)self->records_taken / (double)self->records_put);
    cxp_progress(self->listener, PROGRESS_TITLE,
                 self->total_bytes ? MIN(done, self->total_bytes - 1) : self->records_taken, self->total_bytes);
    self->next_progress = now + PROGRESS_INTERVAL;
    self->has_shown_progress = true;
}

static Source *furthest_behind(const CxpSources *self)
{
    Source *found = NULL;
    for (guint i = 0; i < self->all->len; i++) {
        Source *source = self->all->pdata[i];
        if (source->stream && (!found || source->time < found->time))
            found = source;
    }
    return found;
}

static void accept_record(CxpSources *self, Source *source, CxpBytes bytes)
{
    CxpRecord record = cxp_record_parse(bytes);
    if (record.type < CXP_RECORD_FIRST_OF_PERF) {
        /* One that has no time stays behind the one before it. */
        uint64_t time = 0;
        if (cxp_recorded_events_time_of(self->header->events, &record, &time) && time != UINT64_MAX)
            source->time = time;
        cxp_order_put(self->order, source->time, bytes);
        self->records_put++;
    } else if (record.type != CXP_RECORD_FINISHED_ROUND) {
        cxp_header_apply(self->header, &record);
    } else if (self->all->len == 1) {
        cxp_order_end_round(self->order);
    }
}

static void end_source(CxpSources *self, Source *source, const GError *cause)
{
    uint64_t damaged_bytes = cxp_stream_damaged_bytes(source->stream);
    if (damaged_bytes)
        cxp_note(self->listener, CXXPROBE_NOTE_WARNING,
                 "%s is damaged: %" PRIu64 " bytes are no records. The samples around them are shown.", source->name,
                 damaged_bytes);
    if (cause) {
        cxp_note(self->listener, CXXPROBE_NOTE_WARNING, "%s %s. Only the samples before that are shown.", source->name,
                 cause->message);
        self->has_warned = true;
    }
    g_clear_pointer(&source->stream, cxp_stream_free);
}

static void read_record(CxpSources *self)
{
    Source *source = furthest_behind(self);
    if (!source) {
        self->has_ended = true;
        cxp_order_end(self->order);
        return;
    }
    CxpBytes bytes;
    g_autoptr(GError) cause = NULL;
    uint64_t before = cxp_stream_position(source->stream);
    if (cxp_stream_next(source->stream, &bytes, &cause)) {
        self->bytes_read += cxp_stream_position(source->stream) - before;
        accept_record(self, source, bytes);
        return;
    }
    end_source(self, source, cause);
}

CxpSources *cxp_sources_open(int fd, const char *name, const char *folder, CxpHeader *header, GError **error)
{
    if (!cxp_header_read(header, fd, error)) {
        g_prefix_error(error, "%s ", name);
        return NULL;
    }
    g_autoptr(CxpSources) self = g_new(CxpSources, 1);
    *self = (CxpSources){
        .header = header,
        .listener = &header->origin->options.listener,
        .all = g_ptr_array_new_with_free_func(source_free),
        .order = cxp_order_new(header->has_more_files ? MAX_WAITING_BYTES_OF_FOLDER : MAX_WAITING_BYTES),
        .next_progress = g_get_monotonic_time() + PROGRESS_INTERVAL,
    };
    add_source(self, fd, name, header->data_size);
    if (header->has_more_files && !folder) {
        cxp_error_set(error, CXXPROBE_ERROR_INVALID,
                      "%s is a part of a recording by perf record --threads. Name its folder.", name);
        return NULL;
    }
    if (header->has_more_files && !add_folder(self, folder, error))
        return NULL;
    /* A pipe describes its events before it has any of their records. */
    while (!self->has_ended && !self->records_put)
        read_record(self);
    return g_steal_pointer(&self);
}

static void warn_of_header(const CxpSources *self)
{
    const char *name = ((const Source *)self->all->pdata[0])->name;
    if (self->header->is_unfinished)
        cxp_note(
            self->listener, CXXPROBE_NOTE_WARNING,
            "%s is unfinished: perf record was killed, or is still running. It has no event names and no build ids.",
            name);
    else if (self->header->is_damaged && !self->has_warned)
        cxp_note(self->listener, CXXPROBE_NOTE_WARNING,
                 "%s is cut short or damaged in the part that has its event names and build ids.", name);
}

bool cxp_sources_next(CxpSources *self, CxpBytes *record)
{
    while (!cxp_order_take(self->order, record)) {
        if (self->has_ended) {
            end_progress(self);
            warn_of_header(self);
            return false;
        }
        read_record(self);
    }
    self->records_taken++;
    show_progress(self);
    return true;
}
