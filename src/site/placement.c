#include "site/placement.h"

/* How many instructions a probe may be moved over. Vector code has long runs that no probe can go on. */
enum {
    MAX_PASSED = 512
};

typedef struct StandIns {
    uint32_t indexes[MAX_PASSED], count;
    CxpSite site;
} StandIns;

void cxp_site_pass(CxpSite *site, const CxpFlow *flow, uint32_t index)
{
    CxpEffects effects = cxp_flow_effects(flow, index);
    site->changed_registers |= effects.changed_registers;
    site->changed_memory |= effects.changes_memory;
}

/* Whether each run of @far is one of @near too, if @far lies in @direction from it. */
static bool is_tied(CxpFlow *flow, uint32_t near, uint32_t far, CxpDirection direction)
{
    uint32_t first = direction == CXP_FORWARD ? near : far, second = direction == CXP_FORWARD ? far : near;
    return !cxp_flow_may_leave(flow, first) && !cxp_flow_is_root(flow, second) &&
           cxp_flow_neighbours(flow, far, direction == CXP_FORWARD ? CXP_BACKWARD : CXP_FORWARD).count == 1;
}

/* Replaces each instruction that cannot be probed with all of its neighbours, which keeps the count. */
static bool find_stand_ins(CxpFlow *flow, uint32_t index, CxpDirection direction, StandIns *found)
{
    uint32_t unsafe[MAX_PASSED], unsafe_count = 0, seen = 0;
    unsafe[unsafe_count++] = index;
    while (unsafe_count) {
        uint32_t near = unsafe[--unsafe_count];
        CxpNeighbours next = cxp_flow_neighbours(flow, near, direction);
        seen += next.count;
        if (next.count == 0 || seen > MAX_PASSED)
            return false;
        for (uint32_t i = 0; i < next.count; i++) {
            uint32_t far = next.indexes[i];
            if (!is_tied(flow, near, far, direction))
                return false;
            cxp_site_pass(&found->site, flow, direction == CXP_FORWARD ? near : far);
            if (flow->instructions[far].probing == CXP_PROBING_UNSAFE)
                unsafe[unsafe_count++] = far;
            else
                found->indexes[found->count++] = far;
        }
    }
    return true;
}

/* How many values may be lost by the move. */
static int loss(const StandIns *stand_ins)
{
    return __builtin_popcountll(stand_ins->site.changed_registers) + 4 * stand_ins->site.changed_memory;
}

static uint32_t cheapest_from(CxpFlow *flow, uint32_t index)
{
    for (uint32_t at = index; flow->instructions[at].probing != CXP_PROBING_EMULATED; at++) {
        if (!flow->instructions[at].is_inert || at + 1 == flow->count || !is_tied(flow, at, at + 1, CXP_FORWARD))
            return index;
        if (flow->instructions[at + 1].probing == CXP_PROBING_EMULATED)
            return at + 1;
    }
    return index;
}

bool cxp_place(CxpFindings *findings, CxpFlow *flow, uint32_t index, CxpSite site)
{
    if (flow->instructions[index].probing != CXP_PROBING_UNSAFE) {
        cxp_findings_add(findings, flow, findings->options->prefer_cheap ? cheapest_from(flow, index) : index, site);
        return true;
    }
    StandIns after = {.site = site}, before = {.site = site};
    bool has_after = find_stand_ins(flow, index, CXP_FORWARD, &after);
    bool has_before = find_stand_ins(flow, index, CXP_BACKWARD, &before);
    if (!has_after && !has_before)
        return false;
    const StandIns *chosen = has_after && (!has_before || loss(&after) <= loss(&before)) ? &after : &before;
    for (uint32_t i = 0; i < chosen->count; i++)
        cxp_findings_add(findings, flow, chosen->indexes[i], chosen->site);
    return true;
}

void cxp_place_or_miss(CxpFindings *findings, CxpFlow *flow, uint32_t index, CxpSite site)
{
    CxpMiss miss = {site.instance, site.meant_addr, .is_tolerable = site.instance->kind == CXP_INSTANCE_INLINED};
    if (!cxp_place(findings, flow, index, site))
        cxp_findings_miss(findings, miss, "it starts with %s, which cannot be probed, and no other runs just as often",
                          cxp_flow_hazard(flow, index));
}

static guint hash_place(const void *site)
{
    return (guint)((const CxpSite *)site)->addr;
}

static gboolean collide(const void *first, const void *second)
{
    const CxpSite *a = first, *b = second;
    return a->addr == b->addr && strcmp(a->instance->function->source_id, b->instance->function->source_id) == 0;
}

static bool move_aside(CxpFlow *flow, GHashTable *taken, CxpSite *site, CxpDirection direction)
{
    CxpSite moved = *site;
    uint32_t near = cxp_flow_at(flow, site->addr);
    for (unsigned passed = 0; passed < MAX_PASSED; passed++) {
        CxpNeighbours next = cxp_flow_neighbours(flow, near, direction);
        if (next.count != 1 || !is_tied(flow, near, next.indexes[0], direction))
            return false;
        uint32_t far = next.indexes[0];
        cxp_site_pass(&moved, flow, direction == CXP_FORWARD ? near : far);
        cxp_site_put(&moved, flow, far);
        if (flow->instructions[far].probing != CXP_PROBING_UNSAFE && !g_hash_table_contains(taken, &moved)) {
            *site = moved;
            return true;
        }
        near = far;
    }
    return false;
}

void cxp_place_apart(CxpFindings *findings, CxpFlow *flow, guint first)
{
    if (findings->sites->len - first < 2)
        return;
    g_autoptr(GHashTable) taken = g_hash_table_new(hash_place, collide);
    g_autoptr(GPtrArray) crowded = g_ptr_array_new();
    for (guint i = first; i < findings->sites->len; i++) {
        CxpSite *site = &g_array_index(findings->sites, CxpSite, i);
        const CxpSite *holder = g_hash_table_lookup(taken, site);
        if (!holder)
            g_hash_table_add(taken, site);
        else if (cxp_sites_are_two_runs(holder, site))
            g_ptr_array_add(crowded, site);
    }
    for (guint i = 0; i < crowded->len; i++)
        if (move_aside(flow, taken, crowded->pdata[i], CXP_FORWARD) ||
            move_aside(flow, taken, crowded->pdata[i], CXP_BACKWARD))
            g_hash_table_add(taken, crowded->pdata[i]);
}
