#include "site/merged_copies.h"

enum {
    MAX_STEPS = 32 /* of straight code, between a mark and a jump or a statement */
};

/* Whether any instruction in @ranges passes @test. */
static bool has_any(const CxpFlow *flow, const GArray *ranges, bool (*test)(const CxpFlow *, uint32_t))
{
    for (guint i = 0; i < ranges->len; i++) {
        CxpStretch stretch = cxp_flow_stretch(flow, g_array_index(ranges, CxpRange, i));
        for (uint32_t at = stretch.first; at < stretch.end; at++)
            if (test(flow, at))
                return true;
    }
    return false;
}

static bool is_work(const CxpFlow *flow, uint32_t index)
{
    return flow->instructions[index].control != CXP_CONTROL_JUMP && !flow->instructions[index].is_inert;
}

static bool is_effect(const CxpFlow *flow, uint32_t index)
{
    return flow->instructions[index].control == CXP_CONTROL_CALL || cxp_flow_stores(flow, index);
}

/* The jump that ends the straight code from @first, or CXP_NO_INSTRUCTION. */
static uint32_t jump_after(const CxpFlow *flow, uint32_t first)
{
    for (uint32_t at = first; at < flow->count && at - first < MAX_STEPS; at++)
        if (flow->instructions[at].control != CXP_CONTROL_NEXT)
            return flow->instructions[at].control == CXP_CONTROL_JUMP ? at : CXP_NO_INSTRUCTION;
    return CXP_NO_INSTRUCTION;
}

static bool may_be_merged(CxpFlow *flow, const CxpInstance *copy, GHashTable *copies_at)
{
    uint32_t entry = cxp_flow_at(flow, copy->entry);
    if (entry == CXP_NO_INSTRUCTION || has_any(flow, copy->ranges, is_work))
        return false;
    uint32_t jump = jump_after(flow, entry);
    return (jump != CXP_NO_INSTRUCTION &&
            g_hash_table_contains(copies_at, GSIZE_TO_POINTER(flow->instructions[jump].target))) ||
           (GPOINTER_TO_UINT(g_hash_table_lookup(copies_at, GSIZE_TO_POINTER(copy->entry))) > 1 &&
            cxp_flow_neighbours(flow, entry, CXP_BACKWARD).count > 1);
}

bool cxp_copies_may_be_merged(CxpFlow *flow, const CxpInstance *const *entries, size_t count)
{
    if (count < 2)
        return false;
    g_autoptr(GHashTable) copies_at = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        void *addr = GSIZE_TO_POINTER(entries[i]->entry);
        g_hash_table_insert(copies_at, addr,
                            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(copies_at, addr)) + 1));
    }
    for (size_t i = 0; i < count; i++)
        if (entries[i]->is_marked && may_be_merged(flow, entries[i], copies_at))
            return true;
    return false;
}

static CxpPosition position_of(const CxpHostLines *host, uint32_t statement)
{
    return cxp_host_lines_statement(host, statement)->position;
}

/* The call that leads to @copy in the innermost function that also holds @other. */
static CxpPosition call_beside(const CxpHostLines *host, uint32_t copy, uint32_t other)
{
    CxpPosition call = {0};
    /* A copy comes after its parent. */
    while (copy != other) {
        if (copy > other) {
            call = cxp_host_lines_copy(host, copy)->called_at;
            copy = cxp_host_lines_copy(host, copy)->parent;
        } else {
            other = cxp_host_lines_copy(host, other)->parent;
        }
    }
    return call;
}

static bool is_between(CxpPosition position, CxpPosition a, CxpPosition b)
{
    return position.file == a.file && position.file == b.file && position.line > MIN(a.line, b.line) &&
           position.line < MAX(a.line, b.line);
}

/* Whether a way to @label has just run a line between @a and @b. Calls in a row have no such way. */
static bool is_reached_from_between(const CxpHostLines *host, uint32_t label, CxpPosition a, CxpPosition b)
{
    CxpNeighbours ways = cxp_flow_neighbours(host->flow, label, CXP_BACKWARD);
    for (uint32_t way = 0; way < ways.count; way++) {
        for (uint32_t at = ways.indexes[way], steps = 0; at != label && steps < MAX_STEPS; steps++) {
            for (uint32_t i = host->first_statement[at]; i < host->first_statement[at + 1]; i++)
                if (is_between(position_of(host, i), a, b))
                    return true;
            CxpNeighbours before = cxp_flow_neighbours(host->flow, at, CXP_BACKWARD);
            at = before.count == 1 ? before.indexes[0] : label;
        }
    }
    return false;
}

/* Both marks are at the label. Of two copies without code, the later one stands for both. */
static bool is_merged_at_label(const CxpHostLines *host, uint32_t label, CxpMarkedCopy copy, CxpMarkedCopy other)
{
    return (copy.mark < other.mark || has_any(host->flow, cxp_host_lines_copy(host, other.copy)->ranges, is_work)) &&
           is_reached_from_between(host, label, call_beside(host, copy.copy, other.copy),
                                   call_beside(host, other.copy, copy.copy));
}

/* Whether the statements up to @last break off at one whose code comes after @label. */
static bool stops_short_of(const CxpHostLines *host, uint32_t last, uint32_t label)
{
    CxpPosition end = position_of(host, host->first_statement[last + 1] - 1);
    for (uint32_t i = host->first_statement[label]; i < host->first_statement[label + 1]; i++)
        if (cxp_position_equal(position_of(host, i), end))
            return true;
    return false;
}

/* The mark stayed in its branch. It breaks off at the very statement whose code comes after the label. */
static bool is_merged_by_jump(const CxpHostLines *host, uint32_t entry, uint32_t label, CxpMarkedCopy other)
{
    uint32_t jump = jump_after(host->flow, entry);
    return jump != CXP_NO_INSTRUCTION && cxp_flow_at(host->flow, host->flow->instructions[jump].target) == label &&
           cxp_position_equal(position_of(host, host->first_statement[jump + 1] - 1),
                              position_of(host, host->first_statement[label + 1] - 1)) &&
           has_any(host->flow, cxp_host_lines_copy(host, other.copy)->ranges, is_effect);
}

bool cxp_copy_is_idle(const CxpHostLines *host, uint32_t copy)
{
    return !has_any(host->flow, cxp_host_lines_copy(host, copy)->ranges, is_work);
}

bool cxp_copy_is_merged_into(const CxpHostLines *host, CxpMarkedCopy copy, CxpMarkedCopy other)
{
    uint32_t entry = cxp_host_lines_statement(host, copy.mark)->instruction;
    uint32_t label = cxp_host_lines_statement(host, other.mark)->instruction;
    if (!cxp_position_equal(position_of(host, copy.mark), position_of(host, other.mark)) ||
        cxp_flow_neighbours(host->flow, label, CXP_BACKWARD).count < 2 || !cxp_copy_is_idle(host, copy.copy))
        return false;
    return entry == label ? is_merged_at_label(host, label, copy, other) : is_merged_by_jump(host, entry, label, other);
}

bool cxp_start_only_jumps_on(const CxpHostLines *host, uint32_t copy, const GArray *starts, const CxpLineStart *start)
{
    const CxpInstruction *all = host->flow->instructions;
    uint32_t jump = jump_after(host->flow, start->instruction);
    if (start->is_before_label || jump == CXP_NO_INSTRUCTION ||
        host->first_statement[start->instruction + 1] != host->first_statement[jump + 1])
        return false;
    for (uint32_t at = start->instruction; at < jump; at++)
        if (cxp_ranges_hold(cxp_host_lines_copy(host, copy)->ranges, all[at].addr))
            return false;
    for (guint i = 0; i < starts->len; i++) {
        const CxpLineStart *other = &g_array_index(starts, CxpLineStart, i);
        if (other != start && !other->is_before_label && all[other->instruction].addr == all[jump].target &&
            stops_short_of(host, start->instruction, other->instruction))
            return true;
    }
    return false;
}
