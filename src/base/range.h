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
