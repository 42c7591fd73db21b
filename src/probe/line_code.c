/* Without statement rows, a line's runs are told by its instructions. An optimiser moves plain arithmetic about
 * freely, so those that count are the ones it cannot move: calls, stores and branches. They are called anchors here. */
#include "probe/line_starts.h"
#include <dwarf.h>

enum {
    IN_LINE = 1,
    ANCHOR = 2,
    START = 4,
    AHEAD = 8, /* scratch */
};

typedef struct Search {
    const CxpHostLines *host;
    CxpFlow *flow;
    uint8_t *marks;  /* by instruction */
    GArray *anchors; /* uint32_t, each after those that every way to it passes */
    uint32_t from;
    bool met_start, met_other;
} Search;

static bool stays_put(const CxpFlow *flow, uint32_t index)
{
    const CxpInstruction *instruction = &flow->instructions[index];
    if (instruction->control == CXP_CONTROL_JUMP)
        return cxp_flow_holding(flow, instruction->target) == CXP_NO_INSTRUCTION;
    return instruction->control != CXP_CONTROL_NEXT || cxp_flow_effects(flow, index).changes_memory;
}

/* Whether an instruction shows that the line has been left. Line 0 is code of no line in particular. */
static bool is_other_line(const Search *search, uint32_t index)
{
    return !(search->marks[index] & IN_LINE) && search->host->positions[index].line &&
           (search->flow->instructions[index].control != CXP_CONTROL_NEXT || stays_put(search->flow, index));
}

static bool start_at_anchor(void *data, uint32_t index)
{
    Search *search = data;
    if (!(search->marks[index] & ANCHOR))
        return true;
    search->marks[index] |= START;
    search->met_start = true;
    return false;
}

static bool list_anchor(void *data, uint32_t index)
{
    Search *search = data;
    if (search->marks[index] & ANCHOR)
        g_array_append_val(search->anchors, index);
    return true;
}

static void walk_from(Search *search, uint32_t root, CxpFlowVisitor visit)
{
    if (visit(search, root))
        cxp_flow_walk(search->flow, root, CXP_FORWARD, visit, search);
}

/* The first anchor on each way from the entry. Landing pads have the clean-up of lines that have run already, so they
 * count only for a line that has no other code. */
static void find_first_runs(Search *search)
{
    CxpFlow *flow = search->flow;
    if (flow->entry != CXP_NO_INSTRUCTION)
        walk_from(search, flow->entry, start_at_anchor);
    if (search->met_start) {
        walk_from(search, flow->entry, list_anchor);
        return;
    }
    for (uint32_t root = 0; root < flow->count; root++) {
        if (root == flow->entry || !cxp_flow_is_root(flow, root))
            continue;
        search->met_start = false;
        walk_from(search, root, start_at_anchor);
        if (search->met_start)
            walk_from(search, root, list_anchor);
    }
}

static bool avoid_starts(void *data, uint32_t index)
{
    return !(((Search *)data)->marks[index] & START);
}

static bool find_other_line_ahead(void *data, uint32_t index)
{
    Search *search = data;
    if ((search->marks[index] & (START | AHEAD)) != AHEAD)
        return false;
    search->met_other = search->met_other || is_other_line(search, index);
    return !search->met_other;
}

/* Whether @anchor can run again after another line, without a start in between. */
static bool repeats_unseen(Search *search, uint32_t anchor)
{
    cxp_flow_walk(search->flow, anchor, CXP_FORWARD, avoid_starts, search);
    if (!cxp_flow_was_reached(search->flow, anchor))
        return false;
    for (uint32_t i = 0; i < search->flow->count; i++)
        search->marks[i] = (search->marks[i] & ~AHEAD) | (cxp_flow_was_reached(search->flow, i) ? AHEAD : 0);
    search->met_other = false;
    cxp_flow_walk(search->flow, anchor, CXP_BACKWARD, find_other_line_ahead, search);
    return search->met_other;
}

static bool find_end_of_run(void *data, uint32_t index)
{
    Search *search = data;
    if ((search->marks[index] & START) && index != search->from) {
        search->met_start = true;
        return false;
    }
    search->met_other = search->met_other || is_other_line(search, index) ||
                        cxp_flow_neighbours(search->flow, index, CXP_FORWARD).count == 0;
    return !search->met_other;
}

/* Whether a start always goes on to another without leaving the line, as the head of a loop does. */
static bool leads_to_start(Search *search, uint32_t start)
{
    search->from = start;
    search->met_start = search->met_other = false;
    cxp_flow_walk(search->flow, start, CXP_FORWARD, find_end_of_run, search);
    return search->met_start && !search->met_other;
}

/* The line's first instruction in the straight code before @anchor, where its variables are still as it found them. */
static uint32_t first_before(const Search *search, uint32_t anchor)
{
    uint32_t first = anchor;
    for (uint32_t at = anchor; at != search->flow->entry;) {
        CxpNeighbours before = cxp_flow_neighbours(search->flow, at, CXP_BACKWARD);
        if (before.count != 1 || before.indexes[0] != at - 1 || (search->marks[--at] & ANCHOR) ||
            stays_put(search->flow, at))
            break;
        if (search->marks[at] & IN_LINE)
            first = at;
    }
    return first;
}

/* Returns whether the line has anchors of its own. If not, all of its instructions must serve. */
static bool mark_pieces(Search *search, const CxpPiece *pieces, size_t count)
{
    bool has_anchors = false;
    for (size_t i = 0; i < count; i++) {
        bool is_anchor = stays_put(search->flow, pieces[i].instruction);
        search->marks[pieces[i].instruction] = IN_LINE | (is_anchor ? ANCHOR : 0);
        has_anchors |= is_anchor;
    }
    for (size_t i = 0; i < count && !has_anchors; i++)
        search->marks[pieces[i].instruction] |= ANCHOR;
    return has_anchors;
}

static bool is_optimised(const CxpHostLines *host)
{
    Dwarf_Die *die = &cxp_host_lines_copy(host, 0)->die;
    Dwarf_Attribute frame_base;
    Dwarf_Block block;
    /* Clang describes calls only when it optimises. GCC always does, and is known by its frame base. */
    return host->marks_statements ||
           (die->addr && (dwarf_hasattr(die, DW_AT_call_all_calls) || dwarf_hasattr(die, DW_AT_GNU_all_call_sites)) &&
            dwarf_formblock(dwarf_attr(die, DW_AT_frame_base, &frame_base), &block) == 0 && block.length &&
            block.data[0] != DW_OP_call_frame_cfa);
}

void cxp_line_starts_by_code(const CxpHostLines *host, const CxpPiece *pieces, size_t count, GArray *starts)
{
    g_autofree uint8_t *marks = g_new0(uint8_t, host->flow->count);
    g_autoptr(GArray) anchors = g_array_new(false, false, sizeof(uint32_t));
    Search search = {.host = host, .flow = host->flow, .marks = marks, .anchors = anchors};
    bool has_anchors = mark_pieces(&search, pieces, count);
    find_first_runs(&search);
    for (guint i = 0; i < anchors->len; i++) {
        uint32_t anchor = g_array_index(anchors, uint32_t, i);
        if (!(marks[anchor] & START) && repeats_unseen(&search, anchor))
            marks[anchor] |= START;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t index = pieces[i].instruction;
        if (!(marks[index] & START))
            continue;
        if (leads_to_start(&search, index)) {
            marks[index] &= (uint8_t)~START;
            continue;
        }
        CxpLineStart start = {pieces[i].copy, first_before(&search, index), CXP_NO_VIEW, NULL};
        if (!has_anchors && is_optimised(host))
            start.caveat = "all that is left of the line is arithmetic, which the optimiser may have moved";
        g_array_append_val(starts, start);
    }
}
