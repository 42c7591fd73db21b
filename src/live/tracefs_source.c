/* Probes as tracefs events, read through perf, for kernels without uprobe_multi links. */
#include "base/kernel.h"
#include "base/note.h"
#include "live/perf_rings.h"
#include "live/tracefs_fetch.h"
#include "probe/definition.h"
#include "tracefs/listing.h"
#include <inttypes.h>
#include <unistd.h>

#define GROUP_PREFIX "cxxprobe_trace_"
#define LEAST_RING_SIZE (256 << 10)
/* An entry starts with its event's id, flags and a thread's id. Before its fields is one address, or two for a return
 * probe. Real-time kernels and RHEL's have more in between. */
#define COMMON_PID_OFFSET 4

/* Closing an event takes the kernel most of a tenth of a second, so points share as few as they can. */
typedef struct Event {
    char name[sizeof "hit4294967295"];
    uint16_t id;
    size_t fields_offset;
    bool on_return;
    CxpEventLayout layout;
} Event;

typedef struct TracefsSource {
    CxpSource source;
    CxpAttachment attachment;
    char *group;
    GPtrArray *fetches; /* CxpFetch, by point */
    Event **event_of;   /* by point */
    GPtrArray *events;
    CxpPerfRings *rings;
    bool is_defined;
    bool has_just_lost; /* the kernel writes news of a loss together with the next sample */
    uint64_t received, happened;
    CxpBatch *batch; /* the one that is being filled */
} TracefsSource;

static CxpEventLayout union_of(CxpEventLayout a, const CxpEventLayout *b)
{
    for (int type = 0; type < CXP_FIELD_TYPES; type++)
        a.counts[type] = MAX(a.counts[type], b->counts[type]);
    return a;
}

/* A filler costs nothing where it is a number. Strings are rounded up, to keep the kinds of event few. */
static bool can_share(const Event *event, const CxpPoint *point, const CxpEventLayout *layout)
{
    CxpEventLayout both = union_of(event->layout, layout);
    return event->on_return == point->on_return && cxp_event_layout_fits(&both) &&
           event->layout.counts[CXP_FIELD_BLOCK] == layout->counts[CXP_FIELD_BLOCK] &&
           g_bit_storage(event->layout.counts[CXP_FIELD_STRING]) == g_bit_storage(layout->counts[CXP_FIELD_STRING]);
}

static Event *join_event(TracefsSource *self, const CxpPoint *point, CxpEventLayout layout)
{
    guint index = 0;
    while (index < self->events->len && !can_share(self->events->pdata[index], point, &layout))
        index++;
    if (index == self->events->len) {
        Event *added = g_new0(Event, 1);
        g_snprintf(added->name, sizeof added->name, "hit%u", index);
        added->on_return = point->on_return;
        g_ptr_array_add(self->events, added);
    }
    Event *event = self->events->pdata[index];
    event->layout = union_of(event->layout, &layout);
    return event;
}

static void plan_events(TracefsSource *self)
{
    unsigned partial = 0;
    for (uint32_t i = 0; i < self->attachment.point_count; i++) {
        CxpFetch *fetch = cxp_fetch_new(&self->attachment.points[i], i);
        g_ptr_array_add(self->fetches, fetch);
        self->event_of[i] = join_event(self, &self->attachment.points[i], cxp_fetch_layout(fetch));
        partial += !cxp_fetch_is_whole(fetch);
    }
    if (partial)
        cxp_note(self->attachment.listener, CXXPROBE_NOTE_WARNING,
                 "tracefs cannot load from an address that has to be computed, nor a global at a return probe before "
                 "Linux 7.2, so %u of the sites have a value that is always shown as unreadable. With BPF (Linux 6.10) "
                 "it can be read.",
                 partial);
}

/* Deletes what killed traces have left. The kernel refuses for a trace that still runs, since that has its events open
 * from before it gives up the lock; so this needs no guess about a pid from some other namespace. */
static void sweep(CxpTracefs *tracefs, const CxxprobeListener *listener)
{
    g_autoptr(CxpEvents) listed = cxp_listing_read(tracefs, NULL, NULL);
    for (guint i = 0; listed && i < listed->events->len; i++) {
        const CxxprobeEvent *event = listed->events->pdata[i];
        if (g_str_has_prefix(event->group, GROUP_PREFIX) &&
            cxp_tracefs_delete(tracefs, event->group, event->name, NULL))
            cxp_note(listener, CXXPROBE_NOTE_TRACE, "Removed %s/%s, which a killed trace had left.", event->group,
                     event->name);
    }
}

static bool define_point(TracefsSource *self, CxpTracefs *tracefs, size_t index, GError **error)
{
    const CxpPoint *point = &self->attachment.points[index];
    const Event *event = self->event_of[index];
    const char *path = cxp_tracefs_spell_path(tracefs, point->path, error);
    if (!path)
        return false;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%c:%s/%s %s:0x%" PRIx64, point->on_return ? 'r' : 'p', self->group, event->name, path,
                    point->file_offset);
    if (point->semaphore_offset)
        g_string_append_printf(line, "(0x%" PRIx64 ")", point->semaphore_offset);
    cxp_fetch_append(self->fetches->pdata[index], &event->layout, line);
    if (line->len > CXP_MAX_DEFINITION || !cxp_event_layout_fits(&event->layout))
        return cxp_fail(error, CXXPROBE_ERROR_LIMIT,
                        "The values of one probe are too many for tracefs. Ask for fewer, or for shorter strings.");
    self->is_defined = true;
    return cxp_tracefs_write(tracefs, line->str, error);
}

/* 0 if @text lacks @label. */
static uint64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? g_ascii_strtoull(found + strlen(label), NULL, 10) : 0;
}

static bool read_format(const TracefsSource *self, const CxpTracefs *tracefs, Event *event, GError **error)
{
    g_autofree char *path =
        g_build_filename(cxp_tracefs_root(tracefs), "events", self->group, event->name, "format", NULL);
    g_autofree char *format = NULL;
    if (!g_file_get_contents(path, &format, NULL, NULL))
        return cxp_fail_errno(error, "cannot read %s", path);
    event->id = (uint16_t)number_after(format, "\nID: ");
    event->fields_offset = number_after(format, " " CXP_FIRST_FIELD_NAME ";\toffset:");
    return (event->id && event->fields_offset) ||
           cxp_fail(error, CXXPROBE_ERROR_KERNEL, "%s is not in the form that is known", path);
}

static bool open_event(TracefsSource *self, const CxpTracefs *tracefs, Event *event, GError **error)
{
    if (!read_format(self, tracefs, event, error))
        return false;
    uint32_t stack_size = self->attachment.stack_size;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_TRACEPOINT,
        .config = event->id,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW | (stack_size ? PERF_SAMPLE_STACK_USER : 0),
        .sample_stack_user = stack_size,
    };
    return cxp_perf_rings_open(self->rings, attributes, error);
}

static bool attach(TracefsSource *self, GError **error)
{
    if (!cxp_kernel_running().has_multi_site_events)
        return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED, "tracing needs Linux 5.4 or later");
    g_autoptr(CxpTracefs) tracefs = cxp_tracefs_open(true, error);
    if (!tracefs || !cxp_tracefs_lock(tracefs, self->attachment.listener, NULL, NULL, error))
        return false;
    sweep(tracefs, self->attachment.listener);
    for (size_t i = 0; i < self->attachment.point_count; i++)
        if (!define_point(self, tracefs, i, error))
            return false;
    for (guint i = 0; i < self->events->len; i++)
        if (!open_event(self, tracefs, self->events->pdata[i], error))
            return false;
    self->source.start_time = cxp_now();
    cxp_perf_rings_start(self->rings);
    return true;
}

static bool is_in_scope(CxpScope scope, int pid)
{
    return (pid == scope.pid) == (scope.kind == CXP_SCOPE_PROCESS);
}

static const Event *event_with_id(const TracefsSource *self, uint16_t id)
{
    for (guint i = 0; i < self->events->len; i++)
        if (((const Event *)self->events->pdata[i])->id == id)
            return self->events->pdata[i];
    return NULL;
}

static CxpBytes read_stack(CxpReader *sample)
{
    uint64_t room = cxp_reader_u64(sample);
    const uint8_t *stack = cxp_reader_take(sample, room);
    uint64_t size = cxp_reader_u64(sample);
    return (CxpBytes){stack, sample->failed ? 0 : MIN(size, room)};
}

static void add_hit(TracefsSource *self, CxpLiveRecord *header, CxpReader *sample)
{
    CxpReader fields = cxp_reader_slice(sample, cxp_reader_u32(sample));
    CxpBytes entry = {fields.at, cxp_reader_left(&fields)}, stack = read_stack(sample);
    const Event *event = event_with_id(self, cxp_reader_u16(&fields));
    if (!event)
        return;
    /* A process outside our pid namespace has no id here, but the entry has its thread's in the first namespace. */
    fields = cxp_reader_at(entry, COMMON_PID_OFFSET);
    uint64_t first_tid = cxp_reader_u32(&fields);
    header->space = header->pid ? (uint64_t)header->pid : first_tid << 32;
    fields = cxp_reader_at(entry, event->fields_offset - (1 + event->on_return) * sizeof(uint64_t));
    uint64_t site_address = cxp_reader_u64(&fields);
    header->pc = event->on_return ? cxp_reader_u64(&fields) : site_address;
    header->point = (uint32_t)cxp_reader_u64(&fields);
    if (fields.failed || header->point >= self->attachment.point_count)
        return;

    uint32_t size = self->attachment.points[header->point].record_size;
    CxpLiveRecord *record = cxp_batch_add(self->batch, header, size + (uint32_t)stack.size);
    cxp_fetch_decode(self->fetches->pdata[header->point], &event->layout, entry, event->fields_offset, site_address,
                     record);
    if (stack.size)
        memcpy((uint8_t *)record + size, stack.data, stack.size);
}

static void add_gap(TracefsSource *self, uint64_t time)
{
    cxp_batch_add(self->batch, &(CxpLiveRecord){.time = time, .point = CXP_LIVE_GAP}, sizeof(CxpLiveRecord));
}

static void take_record(void *data, CxpBytes given, bool ends_full_ring)
{
    TracefsSource *self = data;
    CxpReader sample = cxp_reader_at(given, 0);
    uint32_t type = cxp_reader_u32(&sample);
    bool follows_loss = self->has_just_lost;
    self->has_just_lost = type == PERF_RECORD_LOST;
    if (type != PERF_RECORD_SAMPLE)
        return;
    self->received++;
    sample = cxp_reader_at(given, sizeof(struct perf_event_header));
    CxpLiveRecord header = {.pid = (int32_t)cxp_reader_u32(&sample)};
    header.tid = (int32_t)cxp_reader_u32(&sample);
    header.time = cxp_reader_u64(&sample);
    if (follows_loss)
        add_gap(self, header.time);
    if (is_in_scope(self->attachment.scope, header.pid))
        add_hit(self, &header, &sample);
    if (ends_full_ring)
        add_gap(self, header.time);
}

static uint64_t drain(CxpSource *source, CxpBatch *batch)
{
    TracefsSource *self = (TracefsSource *)source;
    self->batch = batch;
    return cxp_perf_rings_drain(self->rings, take_record, self);
}

static void stop(CxpSource *source)
{
    TracefsSource *self = (TracefsSource *)source;
    cxp_perf_rings_stop(self->rings);
    self->happened = cxp_perf_rings_count(self->rings);
}

static void detach(CxpSource *source)
{
    TracefsSource *self = (TracefsSource *)source;
    cxp_perf_rings_close(self->rings);
    g_autoptr(CxpTracefs) tracefs = self->is_defined ? cxp_tracefs_open(true, NULL) : NULL;
    for (guint i = 0; tracefs && i < self->events->len; i++)
        cxp_tracefs_delete(tracefs, self->group, ((const Event *)self->events->pdata[i])->name, NULL);
    self->is_defined = false;
}

static void add_totals(CxpSource *source, CxpLosses *losses,
                       uint64_t *hits G_GNUC_UNUSED) // NOLINT(readability-non-const-parameter)
{
    const TracefsSource *self = (TracefsSource *)source;
    losses->hits += self->happened - MIN(self->received, self->happened);
}

static void source_free(CxpSource *source)
{
    TracefsSource *self = (TracefsSource *)source;
    detach(source);
    cxp_perf_rings_free(self->rings);
    g_ptr_array_unref(self->fetches);
    g_ptr_array_unref(self->events);
    g_free(self->event_of);
    g_free(self->group);
    g_free(self);
}

CxpSource *cxp_tracefs_source_new(const CxpAttachment *attachment, GError **error)
{
    TracefsSource *self = g_new(TracefsSource, 1);
    CxpPerfRings *rings = cxp_perf_rings_new(attachment->buffer_size, LEAST_RING_SIZE);
    *self = (TracefsSource){
        .source = {drain, stop, detach, add_totals, source_free, .wakeup = cxp_perf_rings_wakeup(rings)},
        .attachment = *attachment,
        .group = g_strdup_printf(GROUP_PREFIX "%d_%" PRIx64, getpid(), cxp_now()),
        .fetches = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_fetch_free),
        .event_of = g_new0(Event *, attachment->point_count),
        .events = g_ptr_array_new_with_free_func(g_free),
        .rings = rings,
    };
    if (attachment->scope.kind != CXP_SCOPE_PROCESS)
        self->attachment.scope = (CxpScope){CXP_SCOPE_EVERYONE, getpid()};
    g_autoptr(CxpSource) source = &self->source;
    plan_events(self);
    return attach(self, error) ? g_steal_pointer(&source) : NULL;
}
