#include "samples/order.h"

#include "base/range.h"

typedef struct Entry {
    uint64_t time;
    uint8_t *data;
    size_t size;
} Entry;

struct CxpOrder {
    GArray *entries;
    guint taken, released; /* the first @released entries are in order */
    uint8_t *last_taken;
    size_t bytes, max_bytes;
    uint64_t latest, latest_of_last_round;
};

CxpOrder *cxp_order_new(size_t max_bytes)
{
    CxpOrder *self = g_new(CxpOrder, 1);
    *self = (CxpOrder){.entries = g_array_new(false, false, sizeof(Entry)), .max_bytes = max_bytes};
    return self;
}

void cxp_order_free(CxpOrder *self)
{
    if (!self)
        return;
    for (guint i = self->taken; i < self->entries->len; i++)
        g_free(g_array_index(self->entries, Entry, i).data);
    g_array_unref(self->entries);
    g_free(self->last_taken);
    g_free(self);
}

static int compare_times(const void *a, const void *b)
{
    return cxp_compare(((const Entry *)a)->time, ((const Entry *)b)->time);
}

/* GLib's sort is stable, so records of one time stay as they came. */
static void release(CxpOrder *self, uint64_t until, guint most)
{
    g_array_sort(self->entries, compare_times);
    while (self->released < most && g_array_index(self->entries, Entry, self->released).time <= until)
        self->released++;
}

void cxp_order_put(CxpOrder *self, uint64_t time, CxpBytes record)
{
    Entry entry = {time, g_memdup2(record.data, record.size), record.size};
    g_array_append_val(self->entries, entry);
    self->latest = MAX(self->latest, time);
    self->bytes += sizeof entry + record.size;
    if (self->bytes > self->max_bytes)
        release(self, UINT64_MAX, (self->entries->len + 1) / 2);
}

void cxp_order_end_round(CxpOrder *self)
{
    release(self, self->latest_of_last_round, self->entries->len);
    self->latest_of_last_round = self->latest;
}

void cxp_order_end(CxpOrder *self)
{
    release(self, UINT64_MAX, self->entries->len);
}

bool cxp_order_take(CxpOrder *self, CxpBytes *record)
{
    if (self->taken == self->released)
        return false;
    const Entry *entry = &g_array_index(self->entries, Entry, self->taken++);
    g_free(self->last_taken);
    self->last_taken = entry->data;
    self->bytes -= sizeof *entry + entry->size;
    *record = (CxpBytes){entry->data, entry->size};
    if (self->taken == self->released) {
        g_array_remove_range(self->entries, 0, self->taken);
        self->taken = self->released = 0;
    }
    return true;
}
