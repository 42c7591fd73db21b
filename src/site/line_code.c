/* Without statement rows, the runs of a line or of an inlined copy are told by its instructions. An optimiser moves
 * plain arithmetic about freely, so those that count are the ones it cannot move: calls, stores and branches. They are
 * called anchors here. Anchors that unrolling may have made of one are twins. */
#include "code/flow_firsts.h"
#include "site/line_starts.h"
#include "site/shared_code.h"

enum {
    INSIDE = 1,
    ANCHOR = 2,
    START = 4,
    BEHIND = 8,  /* scratch */
    LOOPED = 16, /* in a loop that never leaves the run */
    LISTED = 32, /* among the anchors */
};

typedef struct Search {
    const CxpHostLines *host;
    CxpFlow *flow;
    uint8_t *marks;          /* by instruction */
    GArray *anchors;         /* uint32_t, each after those that every way to it passes */
    GArray *behind;          /* uint32_t: what is marked BEHIND */
    uint32_t first_own_copy; /* of those that hold an anchor, this and the later ones lie wholly inside a run */
    uint32_t repeating;      /* the last anchor that was found to repeat whole */
    uint32_t from;
    bool met_start, met_other, met_store, met_work;
    const char *caveat;
} Search;

/* Whether an instruction shows that a run is over. Line 0 is code of no line in particular. */
static bool is_outside(const Search *search, uint32_t index)
{
    return !(search->marks[index] & INSIDE) && search->host->positions[index].line &&
           cxp_flow_stays_put(search->flow, index);
}

static bool are_twins(const Search *search, uint32_t first, uint32_t second)
{
    const CxpHostLines *host = search->host;
    const CxpInstruction *a = &search->flow->instructions[first], *b = &search->flow->instructions[second];
    if (first == second)
        return true;
    return host->is_optimised && (search->marks[first] & search->marks[second] & ANCHOR) && a->control == b->control &&
           (a->control != CXP_CONTROL_CALL || a->target == b->target) &&
           host->innermost[first] == host->innermost[second] &&
           cxp_position_equal(host->positions[first], host->positions[second]);
}

static bool start_at_anchor(void *data, uint32_t index)
{
    ((Search *)data)->marks[index] |= START;
    return false;
}

static bool is_unlisted_twin(const Search *search, uint32_t index)
{
    for (guint i = 0; i < search->anchors->len && !(search->marks[index] & LISTED); i++) {
        uint32_t anchor = g_array_index(search->anchors, uint32_t, i);
        if ((search->marks[anchor] & START) && are_twins(search, anchor, index))
            return true;
    }
    return false;
}

static bool start_at_twin(void *data, uint32_t index)
{
    return is_unlisted_twin(data, index) && start_at_anchor(data, index);
}

/* Lists those of @all that @source leads to, and starts at the first on each way. False if there are none. */
static bool start_from(Search *search, CxpFlowSource source, const GArray *all)
{
    g_autoptr(GArray) reached = cxp_flow_in_walk_order(search->flow, source, all);
    for (guint i = 0; i < reached->len; i++) {
        uint32_t anchor = g_array_index(reached, uint32_t, i);
        if (!(search->marks[anchor] & LISTED))
            g_array_append_val(search->anchors, anchor);
        search->marks[anchor] |= LISTED;
    }
    cxp_flow_visit_firsts(search->flow, source, reached, start_at_anchor, search);
    return reached->len > 0;
}

/* The first anchor on each way from the entry. Landing pads have the clean-up of code that has run already. So an
 * anchor that only they lead to counts only if there are no others, or if it is a start's twin after a handler. */
static void find_first_runs(Search *search, const CxpPiece *pieces, size_t count)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++)
        if (search->marks[pieces[i].instruction] & ANCHOR)
            g_array_append_val(all, pieces[i].instruction);
    if (!start_from(search, CXP_FROM_ENTRY, all)) {
        start_from(search, CXP_FROM_ROOTS, all);
        return;
    }
    bool has_twin = false;
    for (guint i = 0; i < all->len && search->host->is_optimised; i++)
        has_twin = has_twin || is_unlisted_twin(search, g_array_index(all, uint32_t, i));
    if (has_twin)
        cxp_flow_visit_firsts(search->flow, CXP_FROM_ROOTS, all, start_at_twin, search);
}

static bool look_behind(void *data, uint32_t index)
{
    Search *search = data;
    search->marks[index] |= BEHIND;
    g_array_append_val(search->behind, index);
    return !(search->marks[index] & START) && !are_twins(search, index, search->from);
}

static bool find_outside_between(void *data, uint32_t index)
{
    Search *search = data;
    if ((search->marks[index] & (START | BEHIND)) != BEHIND || are_twins(search, index, search->from))
        return false;
    search->met_work |= (search->marks[index] & ANCHOR) &&
                        search->flow->instructions[index].control != CXP_CONTROL_BRANCH &&
                        search->flow->instructions[index].control != CXP_CONTROL_INDIRECT;
    /* Stores of neighbouring lines are often interleaved. */
    if (is_outside(search, index))
        *(search->flow->instructions[index].control == CXP_CONTROL_NEXT ? &search->met_store : &search->met_other) =
            true;
    return !search->met_other;
}

static uint32_t count_twins(const Search *search, uint32_t anchor)
{
    uint32_t count = 0;
    for (guint i = 0; i < search->anchors->len; i++)
        count += are_twins(search, anchor, g_array_index(search->anchors, uint32_t, i));
    return count;
}

/* All that a macro expands to has one position, so twins may be one run. Unrolling repeats every call alike. */
static bool repeats_whole(Search *search, uint32_t anchor)
{
    if (search->repeating != CXP_NO_INSTRUCTION && are_twins(search, search->repeating, anchor))
        return true;
    const CxpInstruction *all = search->flow->instructions;
    uint32_t turns = count_twins(search, anchor);
    for (guint i = 0; i < search->anchors->len; i++) {
        uint32_t other = g_array_index(search->anchors, uint32_t, i);
        bool may_be_merged = all[anchor].control == CXP_CONTROL_CALL && all[other].control != CXP_CONTROL_CALL;
        if (!may_be_merged && count_twins(search, other) % turns)
            return false;
    }
    search->repeating = anchor;
    return true;
}

/* The counter of a loop has a scope, which outlives unrolling. */
static bool may_be_in_outer_loop(const Search *search, uint32_t anchor)
{
    uint32_t owner = search->host->block_owner[anchor];
    return owner > 0 && owner - 1 < search->first_own_copy;
}

/* Twin stores may as well be the pieces of one structure, unless they have one destination. */
static bool does_the_same(const Search *search, uint32_t first, uint32_t second)
{
    if (search->flow->instructions[first].control == CXP_CONTROL_CALL)
        return true;
    CxpMove a = cxp_flow_effects(search->flow, first).moves[0], b = cxp_flow_effects(search->flow, second).moves[0];
    return a.kind == CXP_MOVE_STORE && b.kind == CXP_MOVE_STORE && a.base == b.base && a.offset == b.offset;
}

/* Whether @anchor is in another run than @twin, which can come before it with no start in between. */
static bool follows_anew(Search *search, uint32_t twin, uint32_t anchor)
{
    search->met_other = search->met_store = search->met_work = false;
    cxp_flow_walk(search->flow, twin, CXP_FORWARD, find_outside_between, search);
    if (search->met_other || (search->met_store && (twin == anchor || does_the_same(search, twin, anchor))))
        return true;
    /* One test can take several branches, and a loop has its test twice. */
    bool is_branch = search->flow->instructions[anchor].control == CXP_CONTROL_BRANCH;
    if (twin == anchor || !(search->marks[twin] & START) ||
        (is_branch && (!search->met_work || (search->marks[anchor] & BEHIND))))
        return false;
    bool is_alike = is_branch || does_the_same(search, twin, anchor);
    if (is_alike || may_be_in_outer_loop(search, anchor))
        search->caveat = "its code repeats, and that may or may not be a loop around it which was unrolled";
    return is_alike && search->host->positions[anchor].column && may_be_in_outer_loop(search, anchor) &&
           repeats_whole(search, anchor);
}

static bool find_anchor_before(void *data, uint32_t index)
{
    Search *search = data;
    search->met_work |= search->marks[index] & ANCHOR;
    return !(search->marks[index] & ANCHOR) && !is_outside(search, index);
}

static bool starts_anew(Search *search, uint32_t anchor)
{
    /* What stands in for a shared call or store has no twins. */
    if (cxp_leads_to_shared_effect(search->host, anchor) && !cxp_flow_stays_put(search->flow, anchor)) {
        search->met_work = false;
        cxp_flow_walk(search->flow, anchor, CXP_BACKWARD, find_anchor_before, search);
        return !search->met_work;
    }
    search->from = anchor;
    cxp_flow_walk(search->flow, anchor, CXP_BACKWARD, look_behind, search);
    const uint32_t *behind = (const uint32_t *)search->behind->data;
    bool is_new = false;
    for (guint i = 0; i < search->behind->len && !is_new; i++)
        is_new = are_twins(search, behind[i], anchor) && follows_anew(search, behind[i], anchor);
    for (guint i = 0; i < search->behind->len; i++)
        search->marks[behind[i]] &= (uint8_t)~BEHIND;
    g_array_set_size(search->behind, 0);
    return is_new;
}

static bool find_end_of_run(void *data, uint32_t index)
{
    Search *search = data;
    bool is_start = search->marks[index] & START;
    search->met_start |= is_start && !are_twins(search, index, search->from);
    bool ends = is_start
                    ? index != search->from && are_twins(search, index, search->from)
                    : is_outside(search, index) || cxp_flow_neighbours(search->flow, index, CXP_FORWARD).count == 0;
    search->met_other |= ends;
    return !ends && !is_start;
}

/* Drops a start that always goes on to another within its run, as the head of a loop does. */
static void settle(Search *search, uint32_t start)
{
    search->from = start;
    search->met_start = search->met_other = false;
    cxp_flow_walk(search->flow, start, CXP_FORWARD, find_end_of_run, search);
    if (search->met_start && !search->met_other)
        search->marks[start] &= (uint8_t)~START;
    else if (search->met_start && search->host->is_optimised)
        search->caveat = "some of its runs may pass two probes";
}

static bool stays_in_run(void *data, uint32_t index)
{
    const Search *search = data;
    return (search->marks[index] & INSIDE) || !search->host->positions[index].line ||
           search->flow->instructions[index].is_inert;
}

static bool mark_ahead(void *data, uint32_t index)
{
    Search *search = data;
    if (!stays_in_run(data, index))
        return false;
    search->marks[index] |= BEHIND;
    g_array_append_val(search->behind, index);
    return true;
}

static bool mark_looped(void *data, uint32_t index)
{
    Search *search = data;
    if (!(search->marks[index] & BEHIND))
        return false;
    search->marks[index] |= LOOPED;
    search->met_other |=
        (search->marks[index] & ANCHOR) && search->flow->instructions[index].control == CXP_CONTROL_BRANCH;
    return true;
}

/* Appends the instructions that lead into the loop. False if one of them may also go elsewhere. */
static bool find_ways_in(const Search *search, GArray *ways)
{
    for (guint i = 0; i < search->behind->len; i++) {
        uint32_t index = g_array_index(search->behind, uint32_t, i);
        CxpNeighbours before = cxp_flow_neighbours(search->flow, index, CXP_BACKWARD);
        if ((search->marks[index] & LOOPED) && index == search->flow->entry)
            return false;
        for (uint32_t k = 0; k < before.count && (search->marks[index] & LOOPED); k++) {
            if (search->marks[before.indexes[k]] & LOOPED)
                continue;
            if (!cxp_flow_always_goes_on(search->flow, before.indexes[k]))
                return false;
            g_array_append_val(ways, before.indexes[k]);
        }
    }
    return true;
}

/* A start that is in a loop of the run's own would count the turns. The ways into that loop go to @ways instead. */
static void leave_own_loop(Search *search, uint32_t start, GArray *ways)
{
    search->met_other = false;
    cxp_flow_walk(search->flow, start, CXP_FORWARD, mark_ahead, search);
    if (search->marks[start] & BEHIND)
        cxp_flow_walk(search->flow, start, CXP_BACKWARD, mark_looped, search);
    guint known = ways->len;
    bool moves = search->met_other && find_ways_in(search, ways) && ways->len > known;
    if (search->met_other && !moves) {
        search->caveat = CXP_CAVEAT_OWN_LOOP;
        g_array_set_size(ways, known);
    }
    for (guint i = 0; i < search->behind->len; i++) {
        uint8_t *mark = &search->marks[g_array_index(search->behind, uint32_t, i)];
        *mark &= (uint8_t) ~(BEHIND | LOOPED | (moves && (*mark & LOOPED) ? START : 0));
    }
    g_array_set_size(search->behind, 0);
}

/* The first instruction in the straight code before @anchor, where variables are still as the run found them. */
static uint32_t first_before(const Search *search, uint32_t anchor)
{
    uint32_t first = anchor;
    for (uint32_t at = anchor; at != search->flow->entry;) {
        CxpNeighbours before = cxp_flow_neighbours(search->flow, at, CXP_BACKWARD);
        if (before.count != 1 || before.indexes[0] != at - 1 || (search->marks[--at] & ANCHOR) ||
            cxp_flow_stays_put(search->flow, at))
            break;
        if (search->marks[at] & INSIDE)
            first = at;
    }
    return first;
}

/* Returns whether there are anchors among them. If not, all of the instructions must serve. */
static bool mark_pieces(Search *search, const CxpPiece *pieces, size_t count, bool is_whole_copy)
{
    bool has_anchors = false;
    for (size_t i = 0; i < count; i++) {
        bool is_anchor = cxp_flow_stays_put(search->flow, pieces[i].instruction) ||
                         (!is_whole_copy && cxp_leads_to_shared_effect(search->host, pieces[i].instruction));
        search->marks[pieces[i].instruction] = INSIDE | (is_anchor ? ANCHOR : 0);
        has_anchors |= is_anchor;
    }
    for (size_t i = 0; i < count && !has_anchors; i++)
        search->marks[pieces[i].instruction] |= ANCHOR;
    return has_anchors;
}

/* A run that began in another copy has been counted there. */
static bool drop_shared_start(Search *search, const CxpPiece *piece, bool is_whole_copy)
{
    CxpSharing sharing = cxp_sharing_at(search->host, piece->copy, piece->instruction, is_whole_copy);
    if (sharing == CXP_SHARING_ALL)
        search->marks[piece->instruction] &= (uint8_t)~START;
    else if (sharing == CXP_SHARING_SOME)
        search->caveat = "another copy of it seems to share this code, and a run of that may pass two probes";
    return sharing == CXP_SHARING_ALL;
}

bool cxp_line_starts_by_code(const CxpHostLines *host, const CxpPiece *pieces, size_t count, bool is_whole_copy,
                             GArray *starts)
{
    if (count == 0)
        return false;
    g_autofree uint8_t *marks = g_new0(uint8_t, host->flow->count);
    g_autoptr(GArray) anchors = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) behind = g_array_new(false, false, sizeof(uint32_t));
    Search search = {.host = host, .flow = host->flow, .marks = marks, .anchors = anchors, .behind = behind};
    search.repeating = CXP_NO_INSTRUCTION;
    search.first_own_copy = pieces->copy + !is_whole_copy;
    bool has_anchors = mark_pieces(&search, pieces, count, is_whole_copy);
    find_first_runs(&search, pieces, count);
    for (guint i = 0; i < anchors->len; i++) {
        uint32_t anchor = g_array_index(anchors, uint32_t, i);
        if (!(marks[anchor] & START) && starts_anew(&search, anchor))
            marks[anchor] |= START;
    }
    for (size_t i = 0; i < count; i++)
        if (marks[pieces[i].instruction] & START)
            settle(&search, pieces[i].instruction);
    bool is_shared = false;
    for (size_t i = 0; i < count && has_anchors; i++)
        if (marks[pieces[i].instruction] & START)
            is_shared |= drop_shared_start(&search, &pieces[i], is_whole_copy);
    if (!has_anchors && host->is_optimised)
        search.caveat = "all that is left of it is arithmetic, which the optimiser may have moved or merged";
    g_autoptr(GArray) firsts = g_array_new(false, false, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++)
        if (marks[pieces[i].instruction] & START)
            leave_own_loop(&search, pieces[i].instruction, firsts);
    for (size_t i = 0; i < count; i++)
        if (marks[pieces[i].instruction] & START)
            g_array_append_vals(firsts, &(uint32_t){first_before(&search, pieces[i].instruction)}, 1);
    for (guint i = 0; i < firsts->len; i++) {
        CxpLineStart start = {pieces->copy, g_array_index(firsts, uint32_t, i), CXP_NO_VIEW, .caveat = search.caveat};
        g_array_append_val(starts, start);
    }
    return is_shared;
}
