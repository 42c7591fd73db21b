#include "probe/entry.h"
#include "base/workers.h"
#include "dwarf/die.h"
#include "probe/placement.h"
#include <dwarf.h>
#include <inttypes.h>

static bool entry_is_jumped_to(const CxpFlow *flow)
{
    for (uint32_t i = 0; i < flow->count; i++) {
        const CxpInstruction *instruction = &flow->instructions[i];
        if (instruction->target == flow->instructions[flow->entry].addr && instruction->control != CXP_CONTROL_CALL)
            return true;
    }
    return false;
}

bool cxp_entry_is_in_loop(CxpFlow *flow)
{
    if (!entry_is_jumped_to(flow))
        return false;
    /* No loop sets up a frame on each turn. A jump to such an entry is a tail call of the function to itself. */
    for (uint32_t i = flow->entry; i < flow->count && flow->instructions[i].control == CXP_CONTROL_NEXT; i++)
        if (cxp_flow_effects(flow, i).changed_registers & CXP_REGISTER_BIT(flow->arch->stack_pointer))
            return false;
    return true;
}

/* The instructions that follow the loop around the entry, if nothing else leads to them. The last walk marks the loop.
 */
static bool find_loop_ends(CxpFlow *flow, GArray *ends)
{
    for (uint32_t i = 0; i < flow->count; i++) {
        if (cxp_flow_was_reached(flow, i)) {
            if (cxp_flow_may_leave(flow, i) && flow->instructions[i].control != CXP_CONTROL_CALL)
                return false;
            continue;
        }
        CxpNeighbours before = cxp_flow_neighbours(flow, i, CXP_BACKWARD);
        uint32_t from_loop = 0;
        for (uint32_t k = 0; k < before.count; k++)
            from_loop += cxp_flow_was_reached(flow, before.indexes[k]);
        if (from_loop && from_loop < before.count)
            return false;
        if (from_loop)
            g_array_append_val(ends, i);
    }
    return ends->len > 0;
}

/* The instructions that leave the function, if each always does. */
static bool find_ways_out(CxpFlow *flow, GArray *ends)
{
    for (uint32_t i = 0; i < flow->count; i++) {
        CxpControl control = flow->instructions[i].control;
        bool is_padding = flow->instructions[i].is_inert;
        if (is_padding || control == CXP_CONTROL_CALL || control == CXP_CONTROL_TRAP || !cxp_flow_may_leave(flow, i))
            continue;
        if (control != CXP_CONTROL_RETURN && control != CXP_CONTROL_JUMP)
            return false;
        g_array_append_val(ends, i);
    }
    return ends->len > 0;
}

/* The first instruction runs on each turn of the loop, so the calls are counted as they come out of it. */
static bool place_after_loop(CxpFindings *findings, CxpFlow *flow, CxpSite site)
{
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(uint32_t));
    cxp_flow_walk(flow, flow->entry, CXP_BACKWARD, NULL, NULL);
    bool ends_with_loop = find_loop_ends(flow, ends);
    if (!ends_with_loop && !find_ways_out(flow, g_array_set_size(ends, 0)))
        return false;
    for (uint32_t i = 0; i < flow->count; i++)
        if (!ends_with_loop || cxp_flow_was_reached(flow, i))
            cxp_site_pass(&site, flow, i);
    for (guint i = 0; i < ends->len; i++)
        if (!cxp_place(findings, flow, g_array_index(ends, uint32_t, i), site))
            return false;
    return true;
}

typedef struct Inside {
    const CxpFlow *flow;
    const GArray *ranges;
} Inside;

static bool is_inside(void *data, uint32_t index)
{
    const Inside *inside = data;
    const CxpInstruction *instruction = &inside->flow->instructions[index];
    return instruction->is_inert || cxp_ranges_hold(inside->ranges, instruction->addr);
}

static const char *caveat_of_copy(CxpFlow *flow, const CxpInstance *copy, uint32_t entry)
{
    Inside inside = {flow, copy->ranges};
    if (!cxp_ranges_hold(copy->ranges, copy->entry))
        return NULL;
    cxp_flow_walk(flow, entry, CXP_FORWARD, is_inside, &inside);
    return cxp_flow_was_reached(flow, entry)
               ? "this inlined copy starts inside a loop of its own code, so each turn is a hit"
               : NULL;
}

static void place_entry(CxpFindings *findings, CxpFlow *flow, const CxpInstance *instance, uint32_t view)
{
    bool is_inlined = instance->kind == CXP_INSTANCE_INLINED;
    CxpMiss miss = {.instance = instance, .addr = instance->entry, .is_tolerable = is_inlined};
    uint32_t index = cxp_flow_at(flow, instance->entry);
    if (index == CXP_NO_INSTRUCTION) {
        cxp_findings_miss(findings, miss, "no instruction of %s can be shown to start there", instance->host->name);
        return;
    }
    CxpSite site = cxp_site_meant(CXP_SITE_ENTRY, instance, instance->entry);
    site.view = view;
    site.at_entry = !is_inlined;
    if (is_inlined)
        site.caveat = caveat_of_copy(flow, instance, index);

    if (!is_inlined && index == flow->entry && cxp_entry_is_in_loop(flow)) {
        if (!place_after_loop(findings, flow, site))
            cxp_findings_miss(findings, miss,
                              "a loop jumps back to its first instruction, and no other runs once for each call. "
                              "Add +0 to its name to count the turns");
    } else if (!cxp_place(findings, flow, index, site)) {
        cxp_findings_miss(findings, miss, "it starts with %s, which cannot be probed, and no other runs just as often",
                          cxp_flow_hazard(flow, index));
    }
}

typedef struct Entry {
    const CxpInstance *instance;
    uint32_t view;
} Entry;

typedef struct Work {
    const CxpFindings *findings;
    GArray *entries; /* by host */
    GArray *starts;  /* the index of each host's first entry, and then their count */
    CxpFindings by_worker[CXP_MAX_WORKERS];
} Work;

static bool place_entries_of_host(void *data, size_t host, unsigned worker)
{
    Work *work = data;
    CxpFindings *findings = &work->by_worker[worker];
    if (!findings->program)
        cxp_findings_init(findings, work->findings->program, work->findings->options, NULL);
    const guint *start = &g_array_index(work->starts, guint, host);
    const Entry *entries = (const Entry *)work->entries->data;
    g_autoptr(CxpFlow) flow = cxp_findings_decode_host(findings, entries[start[0]].instance);
    for (guint i = start[0]; i < start[1]; i++)
        place_entry(findings, flow, entries[i].instance, entries[i].view);
    return true;
}

static int by_host(const void *a, const void *b)
{
    return cxp_compare(((const Entry *)a)->instance->host_entry, ((const Entry *)b)->instance->host_entry);
}

uint32_t cxp_entry_view(const Dwarf_Die *copy)
{
    Dwarf_Die die = *copy;
    Dwarf_Attribute attribute;
    Dwarf_Word view;
    return dwarf_formudata(dwarf_attr(&die, DW_AT_GNU_entry_view, &attribute), &view) == 0 ? (uint32_t)view
                                                                                           : CXP_NO_VIEW;
}

void cxp_entries_find(CxpFindings *findings, const GPtrArray *instances)
{
    g_autoptr(GArray) entries = g_array_sized_new(false, false, sizeof(Entry), instances->len);
    for (guint i = 0; i < instances->len; i++) {
        const CxpInstance *instance = instances->pdata[i];
        Entry entry = {instance, instance->kind == CXP_INSTANCE_INLINED ? cxp_entry_view(&instance->die) : CXP_NO_VIEW};
        g_array_append_val(entries, entry);
    }
    g_array_sort(entries, by_host);
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(guint));
    const Entry *sorted = (const Entry *)entries->data;
    for (guint i = 0; i <= entries->len; i++)
        if (i == 0 || i == entries->len || by_host(&sorted[i - 1], &sorted[i]) != 0)
            g_array_append_val(starts, i);

    Work work = {.findings = findings, .entries = entries, .starts = starts};
    cxp_workers_run(starts->len - 1, place_entries_of_host, &work);
    for (size_t i = 0; i < CXP_MAX_WORKERS; i++) {
        if (work.by_worker[i].program)
            cxp_findings_merge(findings, &work.by_worker[i]);
        cxp_findings_clear(&work.by_worker[i]);
    }
}
