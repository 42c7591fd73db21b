/* Ranges of link-time addresses. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct CxpRange {
    uint64_t start, end; /* @end is the first address past it */
} CxpRange;

static inline bool cxp_range_holds(CxpRange range, uint64_t addr)
{
    return addr >= range.start && addr < range.end;
}

/* What linkers put for the address of code that they have discarded: -1, or -2 where that has another meaning. */
static inline bool cxp_is_tombstone(uint64_t addr)
{
    return addr >= UINT64_MAX - 1;
}

/* An address in a list of ranges. From a tombstone, an offset must not wrap round into live code. */
static inline uint64_t cxp_address_from_base(uint64_t base, uint64_t offset)
{
    return cxp_is_tombstone(base) ? base : base + offset;
}

/* @ranges holds CxpRange. */
static inline bool cxp_ranges_hold(const GArray *ranges, uint64_t addr)
{
    for (guint i = 0; i < ranges->len; i++)
        if (cxp_range_holds(g_array_index(ranges, CxpRange, i), addr))
            return true;
    return false;
}

/* -1, 0 or 1, for sorting. */
static inline int cxp_compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}
