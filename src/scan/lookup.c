#include "scan/lookup.h"

#define KEYS_PER_BUCKET 32

static size_t bucket_of(uint32_t key, size_t bucket_count)
{
    return (uint64_t)(key * UINT32_C(0x9e3779b1)) * bucket_count >> 32;
}

static void deal(CxpIndexKey entry, uint32_t *ends, size_t bucket_count, CxpIndexKey *keys)
{
    uint32_t at = ends[bucket_of(entry.key, bucket_count)]++;
    if (keys)
        keys[at] = entry;
}

/* Moves the end of each function's bucket on. If there are @keys, that is also where it is stored. */
static void deal_functions(const GArray *units, uint32_t *ends, size_t bucket_count, CxpIndexKey *keys)
{
    for (uint32_t number = 0; number < units->len; number++) {
        const CxpIndexUnit *unit = &g_array_index(units, CxpIndexUnit, number);
        for (uint32_t i = 0; i < unit->function_count; i++) {
            const CxpIndexFunction *function = &unit->functions[i];
            deal((CxpIndexKey){function->key, number, i}, ends, bucket_count, keys);
            if (function->linkage_key != function->key)
                deal((CxpIndexKey){function->linkage_key, number, i}, ends, bucket_count, keys);
        }
    }
}

void cxp_lookup_build(CxpIndex *index)
{
    if (index->lookup.starts)
        return;
    size_t function_count = 0;
    for (guint i = 0; i < index->units->len; i++)
        function_count += g_array_index(index->units, CxpIndexUnit, i).function_count;
    size_t bucket_count = function_count / KEYS_PER_BUCKET + 1;
    uint32_t *starts = g_new0(uint32_t, bucket_count + 1), key_count = 0;
    deal_functions(index->units, starts + 1, bucket_count, NULL);
    for (size_t i = 1; i <= bucket_count; i++) {
        uint32_t size = starts[i];
        starts[i] = key_count;
        key_count += size;
    }
    CxpIndexKey *keys = g_new(CxpIndexKey, key_count + 1);
    deal_functions(index->units, starts + 1, bucket_count, keys);
    g_ptr_array_add(index->blocks, starts);
    g_ptr_array_add(index->blocks, keys);
    index->lookup = (CxpIndexLookup){starts, keys, bucket_count, key_count};
}

const CxpIndexKey *cxp_lookup_bucket(const CxpIndex *index, uint32_t key, size_t *count)
{
    const CxpIndexLookup *lookup = &index->lookup;
    const uint32_t *start = &lookup->starts[bucket_of(key, lookup->bucket_count)];
    uint32_t first = start[0], end = start[1];
    *count = end - MIN(first, end);
    return lookup->keys + first;
}

bool cxp_lookup_is_sound(const CxpIndex *index)
{
    const CxpIndexLookup *lookup = &index->lookup;
    for (size_t i = 0; i < lookup->bucket_count; i++)
        if (lookup->starts[i] > lookup->starts[i + 1] || lookup->starts[i + 1] > lookup->key_count)
            return false;
    for (const CxpIndexKey *entry = lookup->keys; entry < lookup->keys + lookup->key_count; entry++)
        if (entry->unit >= index->units->len ||
            entry->function >= g_array_index(index->units, CxpIndexUnit, entry->unit).function_count)
            return false;
    return true;
}
