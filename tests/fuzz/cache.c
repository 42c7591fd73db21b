/* An index file whose checksums are right: whatever passes the other checks must be safe to look up and walk. */
#include "cache/entry.h"
#include "scan/lookup.h"
#include "support/support.h"

static void walk_bodies(const CxpIndex *index, const CxpIndexKey *entry)
{
    const CxpIndexUnit *unit = &g_array_index(index->units, CxpIndexUnit, entry->unit);
    volatile uint32_t at = unit->functions[entry->function].last_body;
    while (at != CXP_NO_BODY)
        at = unit->bodies[at].previous;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CxpBytes file = {data, size};
    if (size < sizeof(CxpEntryHeader) || !cxp_entry_header(file, ((const CxpEntryHeader *)data)->name))
        return 0;
    cxp_entry_has_right_checksums(file);
    g_autoptr(CxpIndex) index = cxp_entry_has_sound_index(file) ? cxp_entry_index(file) : NULL;
    for (size_t i = 0; index && i < MIN(index->lookup.key_count, 64); i++) {
        size_t count = 0;
        const CxpIndexKey *bucket = cxp_lookup_bucket(index, index->lookup.keys[i].key, &count);
        for (size_t k = 0; k < count; k++)
            walk_bodies(index, &bucket[k]);
    }
    return 0;
}
