#include "samples/order.h"

/* Records are copied into blocks, since they leave in about the order in which they came. */
#define BLOCK_BYTES (256 << 10)

typedef struct Block {
    size_t size, used, records;
    uint8_t data[];
} Block;

typedef struct Entry {
    uint64_t time;
    Block *block;
    uint32_t offset, size;
} Entry;

struct CxpOrder {
    Entry *entries;
    size_t count, room;
    size_t taken, released; /* the first @released entries are in order */
    Block *open, *last_taken;
    size_t bytes, max_bytes;
    uint64_t latest, latest_of_last_round;
};

CxpOrder *cxp_order_new(size_t max_bytes)
{
    CxpOrder *self = g_new(CxpOrder, 1);
    *self = (CxpOrder){.max_bytes = max_bytes};
    return self;
}

/* A block that is still being filled counts as one more of its records. */
static void let_go(CxpOrder *self, Block *block)
{
    if (!block || --block->records)
        return;
    self->bytes -= block->used;
    g_free(block);
}

void cxp_order_free(CxpOrder *self)
{
    if (!self)
        return;
    for (size_t i = self->taken; i < self->count; i++)
        let_go(self, self->entries[i].block);
    let_go(self, self->last_taken);
    let_go(self, self->open);
    g_free(self->entries);
    g_free(self);
}

static size_t end_of_run(const CxpOrder *self, size_t start)
{
    size_t end = MIN(start + 1, self->count);
    while (end < self->count && self->entries[end - 1].time <= self->entries[end].time)
        end++;
    return end;
}

/* Records of one time stay as they came. */
static void merge(Entry *entries, size_t middle, size_t end)
{
    g_autofree Entry *copy = g_memdup2(entries, middle * sizeof *entries);
    for (size_t left = 0, right = middle, to = 0; left < middle; to++)
        entries[to] = right < end && entries[right].time < copy[left].time ? entries[right++] : copy[left++];
}

/* Each CPU's records come in order, so a round is a few long runs. */
static void sort(CxpOrder *self)
{
    while (end_of_run(self, 0) < self->count) {
        for (size_t start = 0, middle, end; (middle = end_of_run(self, start)) < self->count; start = end) {
            end = end_of_run(self, middle);
            merge(self->entries + start, middle - start, end - start);
        }
    }
}

static void release(CxpOrder *self, uint64_t until, size_t most)
{
    sort(self);
    while (self->released < most && self->entries[self->released].time <= until)
        self->released++;
}

static Block *block_with_room(CxpOrder *self, size_t size)
{
    if (self->open && size <= self->open->size - self->open->used)
        return self->open;
    let_go(self, self->open);
    self->open = g_malloc(sizeof(Block) + MAX(size, BLOCK_BYTES));
    *self->open = (Block){.size = MAX(size, BLOCK_BYTES), .records = 1};
    return self->open;
}

void cxp_order_put(CxpOrder *self, uint64_t time, CxpBytes record)
{
    if (self->count == self->room) {
        self->room = 2 * self->room + 64;
        self->entries = g_renew(Entry, self->entries, self->room);
    }
    Block *block = block_with_room(self, record.size);
    self->entries[self->count++] = (Entry){time, block, (uint32_t)block->used, (uint32_t)record.size};
    memcpy(block->data + block->used, record.data, record.size);
    block->used += record.size;
    block->records++;
    self->latest = MAX(self->latest, time);
    self->bytes += record.size;
    if (self->bytes + self->count * sizeof(Entry) > self->max_bytes)
        release(self, UINT64_MAX, (self->count + 1) / 2);
}

void cxp_order_end_round(CxpOrder *self)
{
    release(self, self->latest_of_last_round, self->count);
    self->latest_of_last_round = self->latest;
}

void cxp_order_end(CxpOrder *self)
{
    release(self, UINT64_MAX, self->count);
}

bool cxp_order_take(CxpOrder *self, CxpBytes *record)
{
    if (self->taken == self->released)
        return false;
    Entry entry = self->entries[self->taken++];
    let_go(self, self->last_taken);
    self->last_taken = entry.block;
    *record = (CxpBytes){entry.block->data + entry.offset, entry.size};
    if (self->taken == self->released) {
        self->count -= self->taken;
        memmove(self->entries, self->entries + self->taken, self->count * sizeof entry);
        self->taken = self->released = 0;
    }
    return true;
}
