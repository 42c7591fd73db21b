/* A statement of the line starts a run if the statement before it was another of the same function. */
#include "site/line_starts.h"
#include "site/placement.h"

enum {
    MAX_BLOCK_INSTRUCTIONS = 64,
    MAX_NEAR_LINES = 8,
    MAX_INDENTATION = 8,
};

typedef enum __attribute__((packed)) Event {
    NONE,
    SAME_LINE,
    OTHER_LINE,
} Event;

typedef struct Search {
    const CxpHostLines *host;
    CxpPosition at;
    uint32_t first_line, end_line; /* of the function */
    Event *first, *last;           /* by instruction: among the statements that start there */
    bool *is_start;
    uint32_t *last_line;
    bool met_same, met_other, met_later, met_statement;
} Search;

typedef struct Label {
    const CxpHostLines *host;
    uint32_t instruction, statement;
    bool is_joined_later;
} Label;

static bool is_on_line(CxpPosition position, CxpPosition line)
{
    return position.line == line.line && position.file == line.file;
}

static bool is_just_above(CxpPosition upper, CxpPosition lower, uint32_t distance)
{
    return upper.file == lower.file && upper.line < lower.line && lower.line - upper.line <= distance;
}

static bool ends_block_of(CxpPosition after, CxpPosition position)
{
    return is_just_above(position, after, MAX_NEAR_LINES) && after.column < position.column;
}

/* The first statement at @instruction that is on the line of @position; or UINT32_MAX. */
static uint32_t first_on_line(const CxpHostLines *host, uint32_t instruction, CxpPosition position)
{
    for (uint32_t i = host->first_statement[instruction]; i < host->first_statement[instruction + 1]; i++)
        if (is_on_line(cxp_host_lines_statement(host, i)->position, position))
            return i;
    return UINT32_MAX;
}

static bool find_last_statement(void *data, uint32_t index)
{
    Label *label = data;
    const uint32_t *first = &label->host->first_statement[index];
    if (first[0] == first[1])
        return true;
    uint32_t same =
        first_on_line(label->host, label->instruction, cxp_host_lines_statement(label->host, first[1] - 1)->position);
    label->is_joined_later |= index != label->instruction && same != UINT32_MAX && same > label->statement;
    return false;
}

static bool stays_in_run(void *data, uint32_t index)
{
    const Label *label = data;
    return first_on_line(label->host, index, cxp_host_lines_statement(label->host, label->statement)->position) ==
           UINT32_MAX;
}

/* Statements with no code between them and the top of a loop have the address of that top. The jump back to it comes
 * from the loop's head, which is then among the statements that follow there. */
static bool is_before_label(const CxpHostLines *host, uint32_t statement)
{
    uint32_t instruction = cxp_host_lines_statement(host, statement)->instruction;
    Label label = {host, instruction, statement, false};
    CxpNeighbours before = cxp_flow_neighbours(host->flow, instruction, CXP_BACKWARD);
    for (uint32_t i = 0; i < before.count; i++) {
        uint32_t jump = before.indexes[i];
        label.is_joined_later = false;
        if (jump > instruction && find_last_statement(&label, jump))
            cxp_flow_walk(host->flow, jump, CXP_BACKWARD, find_last_statement, &label);
        if (!label.is_joined_later || !stays_in_run(&label, jump))
            continue;
        cxp_flow_walk(host->flow, jump, CXP_BACKWARD, stays_in_run, &label);
        if (cxp_flow_was_reached(host->flow, instruction))
            return true;
    }
    return false;
}

/* Whether the straight code that ends at @last has an instruction on the line of @position. */
static bool has_code_of(const CxpHostLines *host, uint32_t last, CxpPosition position)
{
    for (uint32_t at = last; !is_on_line(host->positions[at], position); at--) {
        CxpNeighbours before = cxp_flow_neighbours(host->flow, at, CXP_BACKWARD);
        if (before.count != 1 || before.indexes[0] != at - 1 ||
            host->flow->instructions[at - 1].control != CXP_CONTROL_NEXT)
            return false;
    }
    return true;
}

static bool is_other_than(void *avoided, uint32_t index)
{
    return index != *(const uint32_t *)avoided;
}

/* GCC keeps one copy of what two branches end with. The mark of a statement that has begun in one of them may then be
 * at the label to which the other jumps. */
static bool is_in_shared_tail(const CxpHostLines *host, const CxpStatement *row)
{
    CxpFlow *flow = host->flow;
    uint32_t label = row->instruction;
    CxpNeighbours before = cxp_flow_neighbours(flow, label, CXP_BACKWARD);
    if (before.count < 2 || label == 0 || flow->instructions[label - 1].control != CXP_CONTROL_NEXT ||
        flow->instructions[label - 1].is_inert || !has_code_of(host, label - 1, row->position))
        return false;
    for (uint32_t i = 0; i < before.count; i++) {
        uint32_t jump = before.indexes[i];
        if (jump == label - 1 || has_code_of(host, jump, row->position))
            continue;
        /* A jump that only the label leads to closes a loop. */
        cxp_flow_walk_from(flow, &flow->entry, flow->entry != CXP_NO_INSTRUCTION, is_other_than, &label);
        if (cxp_flow_was_reached(flow, jump))
            return true;
    }
    return false;
}

/* Whether the straight code up to @last has a statement at most @distance above @position, and indented alike. */
static bool has_sibling_of(const CxpHostLines *host, uint32_t last, CxpPosition position, uint32_t distance)
{
    for (uint32_t at = last; last - at < MAX_BLOCK_INSTRUCTIONS; at--) {
        CxpControl control = host->flow->instructions[at].control;
        if (control != CXP_CONTROL_NEXT && control != CXP_CONTROL_CALL)
            return false;
        for (uint32_t i = host->first_statement[at]; i < host->first_statement[at + 1]; i++) {
            CxpPosition other = cxp_host_lines_statement(host, i)->position;
            if (other.column == position.column && is_just_above(other, position, distance))
                return true;
        }
        if (at == 0 || cxp_flow_neighbours(host->flow, at, CXP_BACKWARD).count != 1)
            return false;
    }
    return false;
}

/* A statement without code that ends a block has the address of the label after the block, and only its indentation
 * tells on which side of that label it is. What it inlines comes between it and the next line. */
static bool ends_block_before_label(const CxpHostLines *host, uint32_t statement, uint32_t distance)
{
    uint32_t label = cxp_host_lines_statement(host, statement)->instruction, end = host->first_statement[label + 1];
    if (label == 0 || cxp_flow_neighbours(host->flow, label, CXP_BACKWARD).count < 2 ||
        cxp_flow_neighbours(host->flow, label - 1, CXP_FORWARD).count != 1)
        return false;
    for (uint32_t own = host->first_statement[label]; own <= statement; own++) {
        CxpPosition position = cxp_host_lines_statement(host, own)->position;
        uint32_t next = own;
        CxpPosition after = position;
        while (next < end && !ends_block_of(after, position))
            after = ++next < end ? cxp_host_lines_statement(host, next)->position : host->positions[label];
        if (next > statement && ends_block_of(after, position) && has_sibling_of(host, label - 1, position, distance))
            return true;
    }
    return false;
}

CxpLineStart cxp_line_start_at(const CxpHostLines *host, uint32_t copy, uint32_t statement)
{
    const CxpStatement *row = cxp_host_lines_statement(host, statement);
    CxpLineStart start = {copy, row->instruction, row->view, false, NULL};
    if (is_in_shared_tail(host, row)) {
        start.is_before_label = true;
        if (is_on_line(host->positions[row->instruction], row->position))
            start.caveat = "its code seems to be shared with another line, whose runs are left out";
        return start;
    }
    if (!is_before_label(host, statement) && !ends_block_before_label(host, statement, 1)) {
        /* Further apart, a brace may stand between the two statements. */
        if (ends_block_before_label(host, statement, MAX_NEAR_LINES))
            start.caveat = "it seems to end a block, and its address is also reached when that is skipped";
        return start;
    }
    CxpFlow *flow = host->flow;
    uint32_t previous = row->instruction - 1;
    CxpNeighbours before = cxp_flow_neighbours(flow, row->instruction, CXP_BACKWARD);
    for (uint32_t i = 0; i < before.count; i++)
        start.is_before_label |=
            before.indexes[i] == previous && flow->instructions[previous].control != CXP_CONTROL_BRANCH;
    if (!start.is_before_label)
        start.caveat = CXP_CAVEAT_OWN_LOOP;
    else if (flow->instructions[previous].control == CXP_CONTROL_CALL)
        start.caveat = "the probe is on the call before it, which may not return";
    return start;
}

void cxp_line_start_place(CxpHostLines *host, const CxpLineStart *start, CxpSite site)
{
    uint32_t index = start->instruction - start->is_before_label;
    site.view = start->view;
    site.caveat = start->caveat;
    if (start->is_before_label)
        cxp_site_pass(&site, host->flow, index);
    cxp_place_or_miss(host->findings, host->flow, index, site);
}

/* Statements of the functions that are inlined into the line's own are no events. */
static Event event_of(const Search *search, const CxpStatement *statement)
{
    CxpPosition position = statement->position;
    if (position.file != search->at.file || position.line < search->first_line || position.line >= search->end_line)
        return NONE;
    return position.line == search->at.line ? SAME_LINE : OTHER_LINE;
}

static void find_events(Search *search)
{
    const CxpHostLines *host = search->host;
    for (uint32_t i = 0; i < host->copies->len; i++) {
        CxpPosition declared = cxp_host_lines_copy(host, i)->declared;
        if (declared.file == search->at.file && declared.line > search->at.line)
            search->end_line = MIN(search->end_line, declared.line);
    }
    for (guint i = 0; i < host->statements->len; i++) {
        const CxpStatement *statement = &g_array_index(host->statements, CxpStatement, i);
        Event event = event_of(search, statement);
        if (event == NONE)
            continue;
        if (search->first[statement->instruction] == NONE)
            search->first[statement->instruction] = event;
        search->last[statement->instruction] = event;
        search->last_line[statement->instruction] = statement->position.line;
    }
}

static bool look_back(void *data, uint32_t index)
{
    Search *search = data;
    Event event = search->last[index];
    search->met_same |= event == SAME_LINE;
    search->met_statement |= event != NONE || index == search->host->flow->entry;
    search->met_later |= search->last_line[index] > search->at.line;
    search->met_other |= event == OTHER_LINE || (event == NONE && cxp_flow_is_root(search->host->flow, index));
    return event == NONE;
}

/* Sets met_same and met_other by what can come last before a statement. */
static void find_previous(Search *search, uint32_t number)
{
    const CxpStatement *all = (const CxpStatement *)search->host->statements->data;
    uint32_t instruction = all[number].instruction;
    Event event = NONE;
    while (event == NONE && number > 0 && all[number - 1].instruction == instruction)
        event = event_of(search, &all[--number]);
    search->met_same = event == SAME_LINE;
    search->met_later |= event == OTHER_LINE && all[number].position.line > search->at.line;
    search->met_other = event == OTHER_LINE || (event == NONE && cxp_flow_is_root(search->host->flow, instruction));
    if (event == NONE)
        cxp_flow_walk(search->host->flow, instruction, CXP_BACKWARD, look_back, search);
}

/* Whether the way from @jump enters its label past the mark of @piece, which has no code there: it has just run that
 * very statement, or it comes from a handler of the caller's. */
static bool enters_past(Search *search, const CxpPiece *piece, uint32_t jump)
{
    const CxpHostLines *host = search->host;
    search->met_same = search->met_other = search->met_statement = false;
    bool met_later = search->met_later;
    if (look_back(search, jump))
        cxp_flow_walk(host->flow, jump, CXP_BACKWARD, look_back, search);
    search->met_later = met_later;
    return search->met_statement ? !search->met_other : piece->copy != 0;
}

static bool follows_entry_mark(const Search *search, const CxpPiece *piece)
{
    CxpPosition function = {search->at.file, search->first_line, 0};
    return first_on_line(search->host, piece->instruction, function) < piece->statement;
}

/* Where GCC has made one of the ends of two branches, the marks of both may be at the label that they share. */
static bool is_marked_again(const Search *search, const CxpPiece *piece)
{
    const CxpHostLines *host = search->host;
    if (cxp_flow_neighbours(host->flow, piece->instruction, CXP_BACKWARD).count < 2 ||
        !is_on_line(host->positions[piece->instruction], search->at))
        return false;
    CxpPosition function = {search->at.file, search->first_line, 0},
                own = cxp_host_lines_statement(host, piece->statement)->position;
    for (uint32_t i = piece->statement + 1; i < host->first_statement[piece->instruction + 1]; i++) {
        CxpPosition position = cxp_host_lines_statement(host, i)->position;
        if (is_on_line(position, function) || cxp_position_equal(position, own))
            return !is_on_line(position, function) && !is_on_line(cxp_host_lines_statement(host, i - 1)->position, own);
    }
    return false;
}

/* Marks without code before a label have its address too. */
static void keep_from_joiners(Search *search, const CxpPiece *piece, CxpLineStart *start)
{
    CxpFlow *flow = search->host->flow;
    uint32_t label = start->instruction, joiners = 0;
    CxpNeighbours before = cxp_flow_neighbours(flow, label, CXP_BACKWARD);
    if (before.count < 2 || start->is_before_label || start->caveat || follows_entry_mark(search, piece) ||
        search->host->first_statement[label + 1] == piece->statement + 1)
        return;
    bool is_run_into = false;
    for (uint32_t i = 0; i < before.count; i++) {
        bool joins = enters_past(search, piece, before.indexes[i]);
        joiners += joins;
        is_run_into |= !joins && before.indexes[i] == label - 1 && cxp_flow_always_goes_on(flow, label - 1);
    }
    if (is_run_into && joiners == before.count - 1)
        start->is_before_label = true;
    else if (joiners)
        start->caveat = "it has no code here, and other ways join at this instruction";
}

/* Whether the line's test may have been made one with that of the `if` around it, which has kept only its mark. */
static bool is_merged_test(const Search *search, const CxpPiece *piece)
{
    const CxpHostLines *host = search->host;
    if (piece->statement == host->first_statement[piece->instruction])
        return false;
    const CxpStatement *own = cxp_host_lines_statement(host, piece->statement), *outer = own - 1;
    if (!is_just_above(outer->position, own->position, 1) ||
        own->position.column - outer->position.column - 1 >= MAX_INDENTATION || event_of(search, outer) == NONE)
        return false;
    uint32_t at = piece->instruction;
    while (at + 1 < host->flow->count && host->flow->instructions[at].control == CXP_CONTROL_NEXT)
        at++;
    return host->flow->instructions[at].control == CXP_CONTROL_BRANCH &&
           is_on_line(host->positions[at], own->position) && outer->position.line > search->first_line + 1;
}

/* A call before a label may be one that never returns, such as a throw. */
static bool may_end_at(CxpFlow *flow, uint32_t index)
{
    return cxp_flow_neighbours(flow, index, CXP_FORWARD).count == 0 ||
           (flow->instructions[index].control == CXP_CONTROL_CALL &&
            cxp_flow_neighbours(flow, index + 1, CXP_BACKWARD).count > 1);
}

static bool look_ahead(void *data, uint32_t index)
{
    Search *search = data;
    if (search->first[index] == SAME_LINE && search->is_start[index]) {
        search->met_same = true;
        return false;
    }
    bool ends = search->first[index] == OTHER_LINE || search->last[index] == OTHER_LINE ||
                may_end_at(search->host->flow, index);
    search->met_other |= ends;
    return !ends;
}

/* Drops a start that always goes on to another without leaving the line, as the head of a loop does. */
static bool settle(Search *search, CxpLineStart *start)
{
    search->met_same = search->met_other = false;
    if (search->last[start->instruction] != SAME_LINE)
        return true;
    bool was_start = search->is_start[start->instruction];
    search->is_start[start->instruction] = false;
    cxp_flow_walk(search->host->flow, start->instruction, CXP_FORWARD, look_ahead, search);
    if (search->met_same && !search->met_other)
        return false;
    search->is_start[start->instruction] = was_start;
    if (search->met_same)
        start->caveat = "some runs of the line pass two of its probes";
    return true;
}

void cxp_line_starts_by_statements(const CxpHostLines *host, const CxpPiece *pieces, size_t count, GArray *starts)
{
    g_autofree Event *first = g_new0(Event, host->flow->count), *last = g_new0(Event, host->flow->count);
    g_autofree bool *is_start = g_new0(bool, host->flow->count);
    g_autofree uint32_t *last_line = g_new0(uint32_t, host->flow->count);
    const CxpStatement *statements = (const CxpStatement *)host->statements->data;
    CxpPosition at = statements[pieces->statement].position,
                declared = cxp_host_lines_copy(host, pieces->copy)->declared;
    Search search = {host,
                     at,
                     declared.file == at.file ? MIN(declared.line, at.line) : 0,
                     UINT32_MAX,
                     first,
                     last,
                     .is_start = is_start,
                     .last_line = last_line};
    find_events(&search);

    g_autoptr(GArray) found = g_array_new(false, false, sizeof(CxpLineStart));
    for (const CxpPiece *piece = pieces; piece < pieces + count; piece++) {
        find_previous(&search, piece->statement);
        CxpLineStart start = cxp_line_start_at(host, piece->copy, piece->statement);
        is_start[piece->instruction] |= search.met_other && search.met_same;
        if (!search.met_other || is_marked_again(&search, piece))
            continue;
        keep_from_joiners(&search, piece, &start);
        if (is_merged_test(&search, piece))
            start.caveat = "its test may have been made one with that of the line before";
        g_array_append_val(found, start);
    }
    for (guint i = 0; i < found->len; i++) {
        CxpLineStart *start = &g_array_index(found, CxpLineStart, i);
        if (search.met_later)
            start->caveat = CXP_CAVEAT_LOOP_HEAD;
        if (settle(&search, start))
            g_array_append_val(starts, *start);
    }
}
