#include "live/bpf_ring.h"
#include "base/error.h"
#include "live/bpf.h"
#include <sys/mman.h>
#include <unistd.h>

struct CxpBpfRing {
    const CxpAttachment *attachment;
    int map;
    size_t page_size;
    uint64_t *consumed; /* a page */
    uint64_t *produced; /* a page, and then the data twice over, so that no record wraps round */

    /* A hit takes its time after its place in the ring. So once we have read up to what had been reserved at some
     * moment, we have all hits from before that moment. */
    uint64_t goal_time, goal_position;
    uint64_t complete_until;
};

static size_t producer_size(const CxpBpfRing *self)
{
    return self->page_size + 2 * (size_t)self->attachment->buffer_size;
}

CxpBpfRing *cxp_bpf_ring_new(const CxpAttachment *attachment, GError **error)
{
    int map = cxp_bpf_new_ring(attachment->buffer_size, error);
    if (map < 0)
        return NULL;
    g_autoptr(CxpBpfRing) self = g_new(CxpBpfRing, 1);
    *self = (CxpBpfRing){.attachment = attachment, .map = map, .page_size = getpagesize()};
    self->consumed = mmap(NULL, self->page_size, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
    self->produced = mmap(NULL, producer_size(self), PROT_READ, MAP_SHARED, map, (off_t)self->page_size);
    if (self->consumed == MAP_FAILED || self->produced == MAP_FAILED) {
        cxp_error_set_errno(error, "cannot map the BPF ring buffer");
        return NULL;
    }
    return g_steal_pointer(&self);
}

void cxp_bpf_ring_free(CxpBpfRing *self)
{
    if (!self)
        return;
    if (self->consumed != MAP_FAILED)
        munmap(self->consumed, self->page_size);
    if (self->produced != MAP_FAILED)
        munmap(self->produced, producer_size(self));
    close(self->map);
    g_free(self);
}

int cxp_bpf_ring_map(const CxpBpfRing *self)
{
    return self->map;
}

/* Leaves out the room that was reserved and not used. */
static void copy_record(const CxpBpfRing *self, const CxpLiveRecord *given, uint32_t reserved, CxpBatch *batch)
{
    uint32_t size = self->attachment->points[given->point].record_size, stack_size = given->size;
    CxpLiveRecord *record = cxp_batch_add(batch, given, size + stack_size);
    memcpy(record + 1, given + 1, size - sizeof *record);
    memcpy((uint8_t *)record + size, (const uint8_t *)given + reserved - self->attachment->stack_size, stack_size);
}

uint64_t cxp_bpf_ring_drain(CxpBpfRing *self, CxpBatch *batch)
{
    const uint8_t *data = (const uint8_t *)self->produced + self->page_size;
    uint64_t now = cxp_now(), position = *self->consumed, end = __atomic_load_n(self->produced, __ATOMIC_ACQUIRE);
    while (position < end) {
        const uint8_t *header = data + (position & (self->attachment->buffer_size - 1));
        uint32_t length = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
        if (length & BPF_RINGBUF_BUSY_BIT)
            break;
        copy_record(self, (const CxpLiveRecord *)(header + BPF_RINGBUF_HDR_SZ), length, batch);
        position += BPF_RINGBUF_HDR_SZ + cxp_align8(length);
    }
    __atomic_store_n(self->consumed, position, __ATOMIC_RELEASE);

    if (position >= self->goal_position) {
        self->complete_until = position == end ? now : self->goal_time;
        self->goal_time = now;
        self->goal_position = end;
    }
    return self->complete_until;
}
