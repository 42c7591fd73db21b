/* The kernel's records of mappings, forks and exits, from a perf event that counts nothing. */
#include "live/perf_rings.h"

#define RING_SIZE (512 << 10)

typedef struct TaskSource {
    CxpSource source;
    CxpPerfRings *rings;
} TaskSource;

static void add_record(void *batch, CxpBytes given, bool ends_full_ring G_GNUC_UNUSED)
{
    CxpReader trailer = cxp_reader_at(given, given.size - sizeof(uint64_t));
    CxpLiveRecord header = {.time = cxp_reader_u64(&trailer), .point = CXP_LIVE_TASK};
    memcpy(cxp_batch_add(batch, &header, (uint32_t)(sizeof header + given.size)) + 1, given.data, given.size);
}

static uint64_t drain(CxpSource *source, CxpBatch *batch)
{
    cxp_perf_rings_drain(((TaskSource *)source)->rings, add_record, batch);
    /* Hits need not wait for us: a mapping is recorded before any code in it runs, and we are drained after them. */
    return UINT64_MAX;
}

static void stop(CxpSource *source)
{
    cxp_perf_rings_stop(((TaskSource *)source)->rings);
}

static void source_free(CxpSource *source)
{
    cxp_perf_rings_free(((TaskSource *)source)->rings);
    g_free(source);
}

CxpSource *cxp_task_source_new(bool with_mappings, GError **error)
{
    TaskSource *self = g_new(TaskSource, 1);
    self->rings = cxp_perf_rings_new(RING_SIZE, RING_SIZE);
    self->source = (CxpSource){drain, stop, .free = source_free, .wakeup = cxp_perf_rings_wakeup(self->rings)};
    g_autoptr(CxpSource) source = &self->source;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .mmap = with_mappings,
        .mmap2 = with_mappings,
        .comm = true,
        .comm_exec = true,
        .task = true,
    };
    if (!cxp_perf_rings_open(self->rings, attributes, error))
        return NULL;
    cxp_perf_rings_start(self->rings);
    return g_steal_pointer(&source);
}
