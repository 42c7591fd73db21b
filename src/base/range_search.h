/* Binary search among ranges that are in order and do not overlap. */
#pragma once
#include "base/range.h"
#include <stdlib.h>

/* For bsearch(), with a uint64_t as the key. */
static inline int cxp_range_locate(const void *key, const void *element)
{
    const CxpRange *range = element;
    uint64_t value = *(const uint64_t *)key;
    return value < range->start ? -1 : value >= range->end;
}

/* The CxpRange in @ranges that holds @value, or NULL. */
static inline const CxpRange *cxp_sorted_ranges_find(const GArray *ranges, uint64_t value)
{
    return ranges->len ? bsearch(&value, ranges->data, ranges->len, sizeof(CxpRange), cxp_range_locate) : NULL;
}
