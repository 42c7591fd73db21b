#include "samples/event.h"

#include <inttypes.h>

/* Before Linux 6.0's headers. */
#define FORMAT_LOST (1U << 4)
#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

typedef struct Counter {
    uint64_t id;
    int32_t tid; /* an inherited event counts each thread apart; else 0 */
    uint64_t value;
} Counter;

struct CxpRecordedEvents {
    GPtrArray *all;
    GHashTable *by_id;
    GStringChunk *names;
    GHashTable *counters;
};

static guint hash_counter(const void *key)
{
    const Counter *counter = key;
    return (guint)counter->id * 65599 + (guint)counter->tid;
}

static gboolean counters_equal(const void *a, const void *b)
{
    const Counter *one = a, *other = b;
    return one->id == other->id && one->tid == other->tid;
}

CxpRecordedEvents *cxp_recorded_events_new(void)
{
    CxpRecordedEvents *self = g_new(CxpRecordedEvents, 1);
    *self =
        (CxpRecordedEvents){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(NULL, NULL),
                            g_string_chunk_new(256), g_hash_table_new_full(hash_counter, counters_equal, g_free, NULL)};
    return self;
}

void cxp_recorded_events_free(CxpRecordedEvents *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->all);
    g_hash_table_unref(self->by_id);
    g_string_chunk_free(self->names);
    g_hash_table_unref(self->counters);
    g_free(self);
}

/* The names are written last, so a recording that was cut has none. */
static char *make_up_name(const struct perf_event_attr *attr)
{
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    static const char *const software[] = {"cpu-clock",      "task-clock",   "page-faults", "context-switches",
                                           "cpu-migrations", "minor-faults", "major-faults"};
    if (attr->type == PERF_TYPE_HARDWARE && attr->config < G_N_ELEMENTS(hardware))
        return g_strdup(hardware[attr->config]);
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < G_N_ELEMENTS(software))
        return g_strdup(software[attr->config]);
    return g_strdup_printf("event-%u-%" PRIu64, attr->type, (uint64_t)attr->config);
}

CxpRecordedEvent *cxp_recorded_events_add(CxpRecordedEvents *self, CxpReader *reader)
{
    CxpReader head = *reader;
    cxp_reader_u32(&head);
    size_t size = cxp_reader_u32(&head);
    const uint8_t *bytes = size >= PERF_ATTR_SIZE_VER0 ? cxp_reader_take(reader, size) : NULL;
    if (!bytes)
        return NULL;
    CxpRecordedEvent *event = g_new0(CxpRecordedEvent, 1);
    memcpy(&event->attr, bytes, MIN(size, sizeof event->attr));
    uint64_t parts = event->attr.sample_type;
    event->shown = (CxxprobeRecordedEvent){
        .is_tracepoint = event->attr.type == PERF_TYPE_TRACEPOINT,
        .has_time = parts & PERF_SAMPLE_TIME,
        .has_cpu = parts & PERF_SAMPLE_CPU,
        .has_chain = parts & PERF_SAMPLE_CALLCHAIN,
        .has_data_address = parts & PERF_SAMPLE_ADDR,
    };
    g_autofree char *name = make_up_name(&event->attr);
    cxp_recorded_events_rename(self, event, name);
    g_ptr_array_add(self->all, event);
    return event;
}

void cxp_recorded_events_add_ids(CxpRecordedEvents *self, CxpRecordedEvent *event, CxpReader ids)
{
    while (cxp_reader_left(&ids) >= sizeof(uint64_t))
        g_hash_table_insert(self->by_id, GSIZE_TO_POINTER(cxp_reader_u64(&ids)), event);
}

void cxp_recorded_events_rename(CxpRecordedEvents *self, CxpRecordedEvent *event, const char *name)
{
    event->shown.name = g_string_chunk_insert_const(self->names, name);
}

const GPtrArray *cxp_recorded_events_all(const CxpRecordedEvents *self)
{
    return self->all;
}

CxpRecordedEvent *cxp_recorded_events_by_id(const CxpRecordedEvents *self, uint64_t id)
{
    return g_hash_table_lookup(self->by_id, GSIZE_TO_POINTER(id));
}

/* The word that comes after those of @parts: counted from the start of a sample, or from the end of another record. */
static uint64_t word_after(const CxpRecord *record, uint64_t parts)
{
    CxpReader reader = record->body;
    size_t skipped = __builtin_popcountll(parts) * sizeof(uint64_t);
    cxp_reader_take(
        &reader, record->type == PERF_RECORD_SAMPLE ? skipped : cxp_reader_left(&reader) - skipped - sizeof(uint64_t));
    return cxp_reader_u64(&reader);
}

/* perf sees to it that all events have their id in one place. Records that it makes up itself have 0 there. */
static const CxpRecordedEvent *event_of(const CxpRecordedEvents *self, const CxpRecord *record)
{
    const CxpRecordedEvent *first = self->all->len ? self->all->pdata[0] : NULL;
    if (self->all->len <= 1 || !(first->attr.sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return first;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    uint64_t between = is_sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                                 : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    uint64_t parts = first->attr.sample_type;
    uint64_t id = word_after(record, parts & PERF_SAMPLE_IDENTIFIER ? 0 : parts & between);
    return id ? cxp_recorded_events_by_id(self, id) : first;
}

bool cxp_recorded_events_time_of(const CxpRecordedEvents *self, const CxpRecord *record, uint64_t *time)
{
    const CxpRecordedEvent *event = event_of(self, record);
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (!event || !event->shown.has_time || (!is_sample && !event->attr.sample_id_all))
        return false;
    uint64_t between = PERF_SAMPLE_IDENTIFIER | (is_sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID
                                                           : PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
    *time = word_after(record, event->attr.sample_type & between);
    return true;
}

static uint64_t word_if(CxpReader *reader, uint64_t is_there)
{
    return is_there ? cxp_reader_u64(reader) : 0;
}

static CxpReader take_words(CxpReader *reader, uint64_t count, unsigned words_each)
{
    return cxp_reader_slice(reader, MIN(count, UINT32_MAX) * words_each * sizeof(uint64_t));
}

/* A group has its times once, before its counters. A lone counter has them after its value. */
static CxpReader take_counters(CxpReader *reader, uint64_t format)
{
    unsigned times = __builtin_popcountll(format & FORMAT_TIMES);
    unsigned words_each = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | FORMAT_LOST));
    if (!(format & PERF_FORMAT_GROUP))
        return take_words(reader, 1, words_each + times);
    uint64_t count = cxp_reader_u64(reader);
    take_words(reader, times, 1);
    return take_words(reader, count, words_each);
}

static void skip_branches(CxpReader *reader, uint64_t branch_type)
{
    uint64_t count = cxp_reader_u64(reader);
    word_if(reader, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    take_words(reader, count, 3);
}

static void read_user_state(CxpReader *reader, const struct perf_event_attr *attr, CxpRawSample *sample)
{
    sample->register_abi = word_if(reader, attr->sample_type & PERF_SAMPLE_REGS_USER);
    sample->registers = take_words(reader, sample->register_abi ? __builtin_popcountll(attr->sample_regs_user) : 0, 1);
    uint64_t room = word_if(reader, attr->sample_type & PERF_SAMPLE_STACK_USER);
    CxpReader stack = cxp_reader_slice(reader, room);
    uint64_t filled = word_if(reader, room);
    sample->stack = cxp_reader_slice(&stack, MIN(filled, room));
}

bool cxp_recorded_events_parse(const CxpRecordedEvents *self, const CxpRecord *record, CxpRawSample *sample)
{
    *sample = (CxpRawSample){.event = event_of(self, record)};
    if (!sample->event)
        return false;
    const struct perf_event_attr *attr = &sample->event->attr;
    uint64_t parts = attr->sample_type;
    CxpReader reader = record->body;
    word_if(&reader, parts & PERF_SAMPLE_IDENTIFIER);
    sample->ip = word_if(&reader, parts & PERF_SAMPLE_IP);
    uint64_t ids = word_if(&reader, parts & PERF_SAMPLE_TID);
    sample->pid = (int32_t)ids;
    sample->tid = (int32_t)(ids >> 32);
    sample->time = word_if(&reader, parts & PERF_SAMPLE_TIME);
    sample->data_address = word_if(&reader, parts & PERF_SAMPLE_ADDR);
    word_if(&reader, parts & PERF_SAMPLE_ID);
    word_if(&reader, parts & PERF_SAMPLE_STREAM_ID);
    sample->cpu = (uint32_t)word_if(&reader, parts & PERF_SAMPLE_CPU);
    sample->period = parts & PERF_SAMPLE_PERIOD ? cxp_reader_u64(&reader) : attr->freq ? 1 : attr->sample_period;
    CxpReader counters = parts & PERF_SAMPLE_READ ? take_counters(&reader, attr->read_format) : (CxpReader){0};
    if (attr->read_format & PERF_FORMAT_ID)
        sample->counters = counters;
    sample->chain = take_words(&reader, word_if(&reader, parts & PERF_SAMPLE_CALLCHAIN), 1);
    sample->raw = cxp_reader_slice(&reader, parts & PERF_SAMPLE_RAW ? cxp_reader_u32(&reader) : 0);
    if (parts & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&reader, attr->branch_sample_type);
    read_user_state(&reader, attr, sample);
    return !reader.failed;
}

/* By how much the counter has grown. */
static uint64_t advance(CxpRecordedEvents *self, Counter now)
{
    Counter *last = g_hash_table_lookup(self->counters, &now);
    if (!last) {
        g_hash_table_add(self->counters, g_memdup2(&now, sizeof now));
        return now.value;
    }
    /* A smaller value is that of a new thread with an old one's id. */
    uint64_t growth = now.value >= last->value ? now.value - last->value : now.value;
    last->value = now.value;
    return growth;
}

const CxpRecordedEvent *cxp_recorded_events_take_counter(CxpRecordedEvents *self, CxpRawSample *sample,
                                                         uint64_t *period)
{
    for (CxpReader *reader = &sample->counters; cxp_reader_left(reader);) {
        const struct perf_event_attr *attr = &sample->event->attr;
        Counter now = {.tid = attr->inherit ? sample->tid : 0, .value = cxp_reader_u64(reader)};
        if (!(attr->read_format & PERF_FORMAT_GROUP))
            take_words(reader, __builtin_popcountll(attr->read_format & FORMAT_TIMES), 1);
        now.id = cxp_reader_u64(reader);
        word_if(reader, attr->read_format & FORMAT_LOST);
        const CxpRecordedEvent *event = cxp_recorded_events_by_id(self, now.id);
        if (event && (*period = advance(self, now)))
            return event;
    }
    return NULL;
}
