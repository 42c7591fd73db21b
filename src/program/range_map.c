#include "program/range_map.h"

static int compare_starts(const void *a, const void *b)
{
    return cxp_compare(((const CxpMapped *)a)->range.start, ((const CxpMapped *)b)->range.start);
}

static bool is_in_order(const CxpMapped *entries, guint count)
{
    for (guint i = 1; i < count; i++)
        if (entries[i].range.start < entries[i - 1].range.start)
            return false;
    return true;
}

static void reverse(CxpMapped *first, CxpMapped *last)
{
    for (; first < last; first++, last--) {
        CxpMapped other = *first;
        *first = *last;
        *last = other;
    }
}

/* Gives the addresses from @at up to @limit to the ranges on the stack @open. Returns how many of them go on. */
static guint hand_out(GArray *map, const CxpMapped *open, guint depth, uint64_t at, uint64_t limit)
{
    while (depth && at < limit) {
        const CxpMapped *top = &open[depth - 1];
        CxpMapped piece = {{at, MIN(top->range.end, limit)}, top->value};
        if (piece.range.start < piece.range.end) {
            g_array_append_val(map, piece);
            at = piece.range.end;
        }
        depth -= top->range.end <= limit;
    }
    return depth;
}

/* The entries that have been dealt with make room for the stack. */
void cxp_range_map_append(GArray *maps, GArray *entries)
{
    CxpMapped *all = (CxpMapped *)entries->data;
    if (!is_in_order(all, entries->len))
        g_array_sort(entries, compare_starts); /* stable */
    for (guint next = 0, depth = 0; next < entries->len;) {
        uint64_t start = all[next].range.start;
        guint first_new = depth;
        while (next < entries->len && all[next].range.start == start)
            all[depth++] = all[next++];
        reverse(&all[first_new], &all[depth - 1]);
        depth = hand_out(maps, all, depth, start, next < entries->len ? all[next].range.start : UINT64_MAX);
    }
}

GArray *cxp_range_map_new(GArray *entries)
{
    GArray *map = g_array_sized_new(false, false, sizeof(CxpMapped), entries->len);
    cxp_range_map_append(map, entries);
    return map;
}

bool cxp_range_map_find_in(const GArray *maps, guint first, guint count, uint64_t addr, uint64_t *value)
{
    if (count == 0)
        return false;
    /* Not bsearch(), each of whose branches is a guess. */
    const CxpMapped *found = &g_array_index(maps, CxpMapped, first);
    for (guint half; (half = count / 2); count -= half)
        found += found[half].range.start <= addr ? half : 0;
    if (!cxp_range_holds(found->range, addr))
        return false;
    *value = found->value;
    return true;
}

bool cxp_range_map_find(const GArray *map, uint64_t addr, uint64_t *value)
{
    return cxp_range_map_find_in(map, 0, map->len, addr, value);
}
