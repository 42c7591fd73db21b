#include "site/entry.h"
#include "base/error.h"
#include "base/note.h"
#include "base/sort.h"
#include "base/workers.h"
#include "site/copy_starts.h"
#include "site/placement.h"
#include <inttypes.h>

enum {
    HEAD_BYTES = 32
};

static bool entry_is_jumped_to(const CxpFlow *flow)
{
    for (uint32_t i = 0; i < flow->count; i++) {
        const CxpInstruction *instruction = &flow->instructions[i];
        if (instruction->target == flow->instructions[flow->entry].addr && instruction->control != CXP_CONTROL_CALL)
            return true;
    }
    return false;
}

static bool starts_with_frame(const CxpFlow *flow)
{
    for (uint32_t i = flow->entry; i < flow->count && flow->instructions[i].control == CXP_CONTROL_NEXT; i++)
        if (cxp_flow_effects(flow, i).changed_registers & CXP_REGISTER_BIT(flow->arch->stack_pointer))
            return true;
    return false;
}

/* No loop sets up a frame on each turn. A jump to such an entry is a tail call of the function to itself. */
bool cxp_entry_is_in_loop(CxpFlow *flow)
{
    return entry_is_jumped_to(flow) && !starts_with_frame(flow);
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

static void place_start(CxpHostLines *host, const CxpInstance *copy, const CxpLineStart *start)
{
    CxpSite site = cxp_site_meant(CXP_SITE_ENTRY, copy, host->flow->instructions[start->instruction].addr);
    if (start->copy == CXP_NO_COPY)
        site.instance = cxp_findings_without_variables(host->findings, copy);
    cxp_line_start_place(host, start, site);
}

static void place_entry(CxpFindings *findings, CxpFlow *flow, const CxpInstance *instance)
{
    uint32_t index = cxp_flow_at(flow, instance->entry);
    CxpSite site = cxp_site_meant(CXP_SITE_ENTRY, instance, instance->entry);
    site.view = instance->view;
    site.at_entry = instance->kind != CXP_INSTANCE_INLINED;
    CxpMiss miss = {.instance = instance, .addr = instance->entry, .is_tolerable = !site.at_entry};
    if (index == CXP_NO_INSTRUCTION)
        cxp_findings_miss(findings, miss, "no instruction of %s can be shown to start there", instance->host->name);
    else if (!site.at_entry || index != flow->entry || !cxp_entry_is_in_loop(flow))
        cxp_place_or_miss(findings, flow, index, site);
    else if (!place_after_loop(findings, flow, site))
        cxp_findings_miss(findings, miss,
                          "a loop jumps back to its first instruction, and no other runs once for each call. "
                          "Add +0 to its name to count the turns");
}

/* One out-of-line function, and the entries that are in it. */
typedef struct Host {
    const CxpInstance *const *entries;
    size_t count;
    GPtrArray *merged; /* the CxpInstance whose calls another's site counts; NULL for none */
    GError *error;
} Host;

typedef struct Work {
    CxpFindings *findings; /* worker 0 adds to these, and the others to their own */
    GArray *hosts;
    CxpFindings by_worker[CXP_MAX_WORKERS];
} Work;

/* Most functions show in their first bytes that the entry will do. */
static CxpFlow *decode_enough(const CxpFindings *findings, const Host *host)
{
    const CxpInstance *instance = host->entries[0];
    if (host->count == 1 && instance->kind != CXP_INSTANCE_INLINED &&
        cxp_ranges_hold(instance->ranges, instance->entry + HEAD_BYTES)) {
        g_autoptr(CxpFlow) head = cxp_flow_of_range(findings->binary, findings->arch,
                                                    (CxpRange){instance->entry, instance->entry + HEAD_BYTES});
        if (starts_with_frame(head) && head->instructions[head->entry].probing != CXP_PROBING_UNSAFE)
            return g_steal_pointer(&head);
    }
    return cxp_findings_decode_host(findings, instance);
}

/* Takes @flow over. */
static bool place_intricate_entries(CxpFindings *findings, CxpFlow *flow, Host *host)
{
    const CxpInstance *const *inlined = host->entries;
    while ((*inlined)->kind != CXP_INSTANCE_INLINED)
        inlined++;
    g_autoptr(CxpHostLines) lines = cxp_host_lines_of_flow(findings, *inlined, flow, &host->error);
    if (!lines)
        return false;
    g_autoptr(CxpCopyStarts) finder = cxp_copy_starts_new(lines);
    guint first = findings->sites->len;
    host->merged = g_ptr_array_new();
    for (size_t k = 0; k < host->count; k++) {
        const CxpInstance *entry = host->entries[k];
        g_autoptr(GArray) starts = cxp_copy_starts_find(finder, entry);
        if (!starts)
            place_entry(findings, flow, entry);
        else if (starts->len == 0)
            g_ptr_array_add(host->merged, (gpointer)entry);
        for (guint i = 0; starts && i < starts->len; i++)
            place_start(lines, entry, &g_array_index(starts, CxpLineStart, i));
    }
    cxp_place_apart(findings, flow, first);
    return true;
}

/* Only marks need the line table. */
static bool find_table(CxpProgram *program, Host *host, CxpLineTable **table)
{
    for (size_t i = 0; i < host->count; i++)
        if (host->entries[i]->is_marked)
            return cxp_host_table(program, host->entries[i], table, &host->error) &&
                   cxp_line_table_index(*table, &host->error);
    return true;
}

static bool place_entries(void *data, size_t index, unsigned worker)
{
    Work *work = data;
    CxpFindings *findings = worker ? &work->by_worker[worker] : work->findings;
    if (!findings->program)
        cxp_findings_init(findings, work->findings->program, work->findings->options, NULL);
    Host *host = &g_array_index(work->hosts, Host, index);
    CxpLineTable *table = NULL;
    if (!find_table(findings->program, host, &table))
        return false;
    g_autoptr(CxpFlow) flow = decode_enough(findings, host);
    if (!cxp_copy_starts_are_plain(flow, table, host->entries, host->count))
        return place_intricate_entries(findings, g_steal_pointer(&flow), host);
    guint first = findings->sites->len;
    for (size_t i = 0; i < host->count; i++)
        place_entry(findings, flow, host->entries[i]);
    cxp_place_apart(findings, flow, first);
    return true;
}

/* Only the calling thread may tell the listener. */
static bool finish_host(const CxpFindings *findings, Host *host, bool ok, GError **error)
{
    g_autoptr(GPtrArray) merged = host->merged;
    for (guint i = 0; ok && merged && i < merged->len; i++) {
        const CxpInstance *copy = merged->pdata[i];
        cxp_note(cxp_program_listener(findings->program), CXXPROBE_NOTE_TRACE,
                 "Skipped %s at 0x%" PRIx64 ": its code was merged with another copy's, which counts its calls",
                 copy->function->name, copy->entry);
    }
    return cxp_error_keep_first(ok, host->error, error);
}

static int by_host(const void *a, const void *b)
{
    return cxp_compare((*(CxpInstance *const *)a)->host_entry, (*(CxpInstance *const *)b)->host_entry);
}

static GArray *group_by_host(const GPtrArray *entries)
{
    GArray *hosts = g_array_new(false, false, sizeof(Host));
    for (guint i = 0; i < entries->len; i++) {
        const CxpInstance *const *entry = (const CxpInstance *const *)&entries->pdata[i];
        if (i == 0 || by_host(entry - 1, entry) != 0)
            g_array_append_vals(hosts, &(Host){.entries = entry}, 1);
        g_array_index(hosts, Host, hosts->len - 1).count++;
    }
    return hosts;
}

bool cxp_entries_find(CxpFindings *findings, const GPtrArray *instances, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_sized_new(instances->len);
    for (guint i = 0; i < instances->len; i++)
        for (CxpInstance *each = cxp_instance_in(instances, i); each; each = each->same_entry)
            g_ptr_array_add(entries, each);
    cxp_sort_pointers(entries, by_host);
    g_autoptr(GArray) hosts = group_by_host(entries);
    Work work = {.findings = findings, .hosts = hosts};
    cxp_workers_run(hosts->len, place_entries, &work);
    for (size_t i = 0; i < CXP_MAX_WORKERS; i++) {
        if (work.by_worker[i].program)
            cxp_findings_merge(findings, &work.by_worker[i]);
        cxp_findings_clear(&work.by_worker[i]);
    }
    bool ok = true;
    for (guint i = 0; i < hosts->len; i++)
        ok = finish_host(findings, &g_array_index(hosts, Host, i), ok, error);
    return ok;
}
