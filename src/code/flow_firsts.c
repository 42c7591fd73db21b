#include "code/flow_firsts.h"

typedef struct Numbering {
    uint32_t *places, count;
} Numbering;

typedef struct Search {
    const uint32_t *places;
    uint32_t early; /* what has a lower place is reached without passing a target */
    GHashTable *targets, *between;
    GArray *ways_in; /* uint32_t: the early instructions that lead to those between, or to a target */
    CxpFlowVisitor visit;
    void *data;
} Search;

static CxpNeighbours instructions_of(CxpFlow *flow, CxpFlowSource source)
{
    return source == CXP_FROM_ROOTS ? cxp_flow_roots(flow)
                                    : (CxpNeighbours){&flow->entry, flow->entry != CXP_NO_INSTRUCTION};
}

static bool give_place(void *data, uint32_t index)
{
    Numbering *self = data;
    self->places[index] = self->count++;
    return true;
}

/* By instruction: how many others a walk from @source comes to before it, or UINT32_MAX if it never does. */
static const uint32_t *places_of(CxpFlow *flow, CxpFlowSource source)
{
    if (!flow->places[source]) {
        flow->places[source] = memset(g_new(uint32_t, flow->count + 1), 0xff, flow->count * sizeof(uint32_t));
        CxpNeighbours firsts = instructions_of(flow, source);
        cxp_flow_walk_from(flow, firsts.indexes, firsts.count, give_place, &(Numbering){flow->places[source], 0});
    }
    return flow->places[source];
}

static bool go_back(void *data, uint32_t index)
{
    Search *self = data;
    if (self->places[index] == UINT32_MAX)
        return false;
    g_hash_table_add(self->between, GUINT_TO_POINTER(index));
    if (self->places[index] < self->early)
        g_array_append_val(self->ways_in, index);
    return self->places[index] >= self->early;
}

static bool go_on(void *data, uint32_t index)
{
    const Search *self = data;
    if (!g_hash_table_contains(self->targets, GUINT_TO_POINTER(index)))
        return g_hash_table_contains(self->between, GUINT_TO_POINTER(index));
    self->visit(self->data, index);
    return false;
}

void cxp_flow_visit_firsts(CxpFlow *flow, CxpFlowSource source, const GArray *targets, CxpFlowVisitor visit, void *data)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) between = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) ways_in = g_array_new(false, false, sizeof(uint32_t));
    Search search = {places_of(flow, source), UINT32_MAX, wanted, between, ways_in, visit, data};
    const uint32_t *all = (const uint32_t *)targets->data;
    for (guint i = 0; i < targets->len; i++) {
        g_hash_table_add(wanted, GUINT_TO_POINTER(all[i]));
        search.early = MIN(search.early, search.places[all[i]]);
    }
    uint32_t source_count = instructions_of(flow, source).count;
    search.early = MAX(search.early, source_count);
    cxp_flow_walk_back_from(flow, all, targets->len, go_back, &search);
    cxp_flow_walk_from(flow, (const uint32_t *)ways_in->data, ways_in->len, go_on, &search);
}

static int compare_places(const void *a, const void *b, void *places)
{
    return cxp_compare(((const uint32_t *)places)[*(const uint32_t *)a],
                       ((const uint32_t *)places)[*(const uint32_t *)b]);
}

GArray *cxp_flow_in_walk_order(CxpFlow *flow, CxpFlowSource source, const GArray *targets)
{
    const uint32_t *places = places_of(flow, source);
    GArray *reached = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = 0; i < targets->len; i++)
        if (places[g_array_index(targets, uint32_t, i)] != UINT32_MAX)
            g_array_append_val(reached, g_array_index(targets, uint32_t, i));
    g_array_sort_with_data(reached, compare_places, (void *)places);
    return reached;
}
