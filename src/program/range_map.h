/* From an address to the number of whatever holds it, out of ranges that may nest or repeat. */
#pragma once
#include "base/range.h"

typedef struct CxpMapped {
    CxpRange range;
    uint64_t value;
} CxpMapped;

/* Makes a map of @entries, which holds CxpMapped and is used up. Where ranges overlap, the one that starts last has
 * the address; of those that start together, the first in @entries. */
GArray *cxp_range_map_new(GArray *entries);
bool cxp_range_map_find(const GArray *map, uint64_t addr, uint64_t *value);

/* The same for one of many maps that share an array. */
void cxp_range_map_append(GArray *maps, GArray *entries);
bool cxp_range_map_find_in(const GArray *maps, guint first, guint count, uint64_t addr, uint64_t *value);
