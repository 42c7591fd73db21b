#include "live/perf_rings.h"
#include "base/error.h"
#include "live/descriptors.h"
#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel takes a record's time before it writes the record, and says nothing in between. It cannot be preempted
 * there, but a virtual CPU can. */
#define WRITING_TIME_NS 20000000

typedef struct Ring {
    int owner;                         /* the event that it was mapped from */
    struct perf_event_mmap_page *page; /* NULL until then, and for a CPU that is offline */
} Ring;

struct CxpPerfRings {
    size_t page_size, ring_size;
    int cpu_count;
    Ring *rings;
    GArray *events;
    int wakeup;
    uint64_t whole[(UINT16_MAX + 1) / sizeof(uint64_t)]; /* a record that wraps round is put together here */
};

CxpPerfRings *cxp_perf_rings_new(uint32_t size, uint32_t least)
{
    CxpPerfRings *self = g_new0(CxpPerfRings, 1);
    self->page_size = getpagesize();
    self->cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
    self->ring_size = size;
    while (self->ring_size > least && self->ring_size * self->cpu_count > size)
        self->ring_size /= 2;
    self->rings = g_new0(Ring, self->cpu_count);
    self->events = cxp_descriptors_new();
    self->wakeup = epoll_create1(EPOLL_CLOEXEC);
    return self;
}

void cxp_perf_rings_close(CxpPerfRings *self)
{
    for (Ring *ring = self->rings; ring < self->rings + self->cpu_count; ring++)
        if (ring->page)
            munmap(g_steal_pointer(&ring->page), self->page_size + self->ring_size);
    g_array_set_size(self->events, 0);
}

void cxp_perf_rings_free(CxpPerfRings *self)
{
    if (!self)
        return;
    cxp_perf_rings_close(self);
    close(self->wakeup);
    g_array_unref(self->events);
    g_free(self->rings);
    g_free(self);
}

static bool connect_to_ring(CxpPerfRings *self, Ring *ring, int event)
{
    if (ring->page)
        return ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring->owner) == 0;
    void *page = mmap(NULL, self->page_size + self->ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (page == MAP_FAILED)
        return false;
    *ring = (Ring){event, page};
    /* Edge-triggered, since the event of a task that has ended stays ready for good. */
    return epoll_ctl(self->wakeup, EPOLL_CTL_ADD, event, &(struct epoll_event){.events = EPOLLIN | EPOLLET}) == 0;
}

bool cxp_perf_rings_open(CxpPerfRings *self, struct perf_event_attr attributes, GError **error)
{
    attributes.size = sizeof attributes;
    attributes.disabled = true;
    attributes.use_clockid = true;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.watermark = true;
    attributes.wakeup_watermark = (uint32_t)(self->ring_size / 4);
    for (int cpu = 0; cpu < self->cpu_count; cpu++) {
        int event = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (event < 0 && errno == ENODEV)
            continue;
        if (!cxp_descriptors_add(self->events, event))
            return cxp_fail_errno(error, "cannot open a perf event");
        if (!connect_to_ring(self, &self->rings[cpu], event))
            return cxp_fail_errno(error, "cannot set up a perf buffer of %zu KiB", self->ring_size / 1024);
    }
    return true;
}

static void control_events(CxpPerfRings *self, unsigned long request)
{
    for (guint i = 0; i < self->events->len; i++)
        ioctl(g_array_index(self->events, int, i), request, 0);
}

void cxp_perf_rings_start(CxpPerfRings *self)
{
    control_events(self, PERF_EVENT_IOC_ENABLE);
}

void cxp_perf_rings_stop(CxpPerfRings *self)
{
    control_events(self, PERF_EVENT_IOC_DISABLE);
}

uint64_t cxp_perf_rings_count(const CxpPerfRings *self)
{
    uint64_t total = 0, count;
    for (guint i = 0; i < self->events->len; i++)
        if (read(g_array_index(self->events, int, i), &count, sizeof count) == sizeof count)
            total += count;
    return total;
}

int cxp_perf_rings_wakeup(const CxpPerfRings *self)
{
    return self->wakeup;
}

static CxpBytes record_at(CxpPerfRings *self, const Ring *ring, uint64_t position)
{
    const uint8_t *data = (const uint8_t *)ring->page + self->page_size;
    size_t offset = position & (self->ring_size - 1), before_end = self->ring_size - offset;
    size_t size = ((const struct perf_event_header *)(data + offset))->size;
    if (size <= before_end)
        return (CxpBytes){data + offset, size};
    memcpy(mempcpy(self->whole, data + offset, before_end), data, size - before_end);
    return (CxpBytes){(const uint8_t *)self->whole, size};
}

static void drain_ring(CxpPerfRings *self, const Ring *ring, CxpPerfVisitor visit, void *data)
{
    uint64_t position = ring->page->data_tail, end = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    bool is_full = end - position + UINT16_MAX > self->ring_size;
    while (position < end) {
        CxpBytes record = record_at(self, ring, position);
        position += record.size;
        visit(data, record, is_full && position == end);
    }
    __atomic_store_n(&ring->page->data_tail, position, __ATOMIC_RELEASE);
}

uint64_t cxp_perf_rings_drain(CxpPerfRings *self, CxpPerfVisitor visit, void *data)
{
    uint64_t now = cxp_now();
    struct epoll_event ready[64];
    epoll_wait(self->wakeup, ready, G_N_ELEMENTS(ready), 0);
    for (const Ring *ring = self->rings; ring < self->rings + self->cpu_count; ring++)
        if (ring->page)
            drain_ring(self, ring, visit, data);
    return now - WRITING_TIME_NS;
}
