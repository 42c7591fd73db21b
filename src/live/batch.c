#include "live/batch.h"

typedef struct Entry {
    uint64_t time;
    size_t offset;
} Entry;

struct CxpBatch {
    GString *bytes;
    GArray *entries; /* Entry */
    uint64_t latest;
    bool is_unsorted;
};

CxpBatch *cxp_batch_new(void)
{
    CxpBatch *self = g_new0(CxpBatch, 1);
    self->bytes = g_string_new(NULL);
    self->entries = g_array_new(false, false, sizeof(Entry));
    return self;
}

void cxp_batch_free(CxpBatch *self)
{
    if (!self)
        return;
    g_string_free(self->bytes, true);
    g_array_unref(self->entries);
    g_free(self);
}

CxpLiveRecord *cxp_batch_add(CxpBatch *self, const CxpLiveRecord *header, uint32_t size)
{
    Entry entry = {header->time, self->bytes->len};
    g_array_append_val(self->entries, entry);
    self->is_unsorted |= entry.time < self->latest;
    self->latest = entry.time;

    g_string_set_size(self->bytes, entry.offset + cxp_align8(size));
    CxpLiveRecord *record = (CxpLiveRecord *)(self->bytes->str + entry.offset);
    *record = *header;
    record->size = size;
    return record;
}

static int compare_entries(gconstpointer left, gconstpointer right)
{
    return cxp_compare(((const Entry *)left)->time, ((const Entry *)right)->time);
}

CxpBatch *cxp_batch_split(CxpBatch *self, uint64_t time)
{
    if (self->is_unsorted)
        g_array_sort(self->entries, compare_entries);
    guint kept = self->entries->len;
    while (kept && g_array_index(self->entries, Entry, kept - 1).time > time)
        kept--;

    CxpBatch *later = cxp_batch_new();
    for (guint i = kept; i < self->entries->len; i++) {
        const CxpLiveRecord *record = cxp_batch_record(self, i);
        memcpy(cxp_batch_add(later, record, record->size), record, record->size);
    }
    g_array_set_size(self->entries, kept);
    return later;
}

size_t cxp_batch_count(const CxpBatch *self)
{
    return self->entries->len;
}

const CxpLiveRecord *cxp_batch_record(const CxpBatch *self, size_t index)
{
    return (const CxpLiveRecord *)(self->bytes->str + g_array_index(self->entries, Entry, index).offset);
}

size_t cxp_batch_size(const CxpBatch *self)
{
    return self->bytes->len;
}
