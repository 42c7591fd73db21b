#include "program/range_map.h"
#include "base/range_search.h"

static int compare_starts(const void *a, const void *b)
{
    return cxp_compare(((const CxpMapped *)a)->range.start, ((const CxpMapped *)b)->range.start);
}

/* Gives the addresses from @at up to @limit to the ranges on the stack @open, and pops those that end. */
static void hand_out(GArray *map, GArray *open, uint64_t at, uint64_t limit)
{
    while (open->len && at < limit) {
        const CxpMapped *top = &g_array_index(open, CxpMapped, open->len - 1);
        CxpMapped piece = {{at, MIN(top->range.end, limit)}, top->value};
        if (piece.range.start < piece.range.end) {
            g_array_append_val(map, piece);
            at = piece.range.end;
        }
        if (top->range.end <= limit)
            g_array_set_size(open, open->len - 1);
    }
}

GArray *cxp_range_map_new(GArray *entries)
{
    g_array_sort(entries, compare_starts); /* stable */
    GArray *map = g_array_sized_new(false, false, sizeof(CxpMapped), entries->len);
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(CxpMapped));
    for (guint first = 0, next = 0; first < entries->len; first = next) {
        const CxpMapped *all = &g_array_index(entries, CxpMapped, 0);
        while (next < entries->len && all[next].range.start == all[first].range.start)
            next++;
        for (guint i = next; i-- > first;)
            g_array_append_val(open, all[i]);
        hand_out(map, open, all[first].range.start, next < entries->len ? all[next].range.start : UINT64_MAX);
    }
    return map;
}

bool cxp_range_map_find(const GArray *map, uint64_t addr, uint64_t *value)
{
    const CxpMapped *found = map->len ? bsearch(&addr, map->data, map->len, sizeof *found, cxp_range_locate) : NULL;
    if (found)
        *value = found->value;
    return found;
}
