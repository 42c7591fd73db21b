#include "site/line_loops.h"
#include "dwarf/raw.h"
#include "scan/nesting.h"
#include <dwarf.h>

enum {
    VECTOR_BYTES = 16
};

/* A `for` that declares a variable. The debug info has a scope for it, which outlives the loop. */
typedef struct Loop {
    uint32_t head, last; /* lines */
} Loop;

/* 0 unless the instruction is of a line of the function of @copy, in any copy of it. */
static uint32_t line_of(const CxpHostLines *host, uint32_t index, uint32_t copy)
{
    uint32_t holder = cxp_host_lines_sibling_at(host, index, copy);
    CxpPosition position = holder == CXP_NO_COPY ? (CxpPosition){0} : cxp_host_lines_position_in(host, index, holder);
    return position.file == cxp_host_lines_copy(host, copy)->declared.file ? position.line : 0;
}

/* Where the block declares its variables, if that is one line. A copy may list only some of them. */
static CxpPosition declaration_in(const CxpHostLines *host, const CxpBlock *block)
{
    CxpDwarf *dwarf = NULL;
    cxp_program_dwarf(host->findings->program, &dwarf, NULL);
    CxpDieAddress scope = cxp_raw_declaration(dwarf, block->die);
    g_autoptr(GArray) children = cxp_nesting_children(scope);
    CxpPosition found = {0};
    for (guint i = 0; i < children->len; i++) {
        CxpDieAddress child = {scope.unit, g_array_index(children, uint32_t, i)};
        if (cxp_raw_tag(child) != DW_TAG_variable)
            continue;
        CxpPosition declared = cxp_lines_raw_declared_at(cxp_program_lines(host->findings->program), child);
        if (found.line && declared.line && declared.line != found.line)
            return (CxpPosition){0};
        found = found.line ? found : declared;
    }
    return found;
}

/* GCC marks the test of a `for`, which is to the right of its variable. */
static bool has_mark_after(const CxpHostLines *host, CxpPosition declared)
{
    for (uint32_t i = 0; i < host->statements->len; i++) {
        CxpPosition position = cxp_host_lines_statement(host, i)->position;
        if (position.line == declared.line && position.file == declared.file && position.column > declared.column)
            return true;
    }
    return false;
}

/* Of a loop that has become a formula, the marks are left: that of its head follows that of its last line. */
static uint32_t last_by_marks(const CxpHostLines *host, const CxpPiece *pieces, size_t count, CxpPosition head)
{
    for (const CxpPiece *piece = pieces; piece < pieces + count && piece->statement != UINT32_MAX; piece++) {
        for (uint32_t i = piece->statement + 1; i < host->first_statement[piece->instruction + 1]; i++) {
            CxpPosition next = cxp_host_lines_statement(host, i)->position;
            if (next.file == head.file && next.line == head.line)
                return piece->line;
            if (next.file != head.file || next.line < piece->line)
                break;
        }
    }
    return 0;
}

static uint32_t last_by_code(const CxpHostLines *host, const CxpBlock *block)
{
    uint32_t last = 0;
    for (guint i = 0; i < block->ranges->len; i++) {
        CxpStretch stretch = cxp_flow_stretch(host->flow, g_array_index(block->ranges, CxpRange, i));
        for (uint32_t at = stretch.first; at < stretch.end; at++)
            last = MAX(last, line_of(host, at, block->copy));
    }
    return last;
}

/* Without marks, the head of a loop is a line that branches, or that is gone but for arithmetic. */
static bool may_be_head(const CxpHostLines *host, uint32_t copy, uint32_t line)
{
    bool works = false;
    for (uint32_t at = 0; at < host->flow->count; at++) {
        if (line_of(host, at, copy) != line)
            continue;
        if (host->flow->instructions[at].control == CXP_CONTROL_BRANCH)
            return true;
        works |= cxp_flow_stays_put(host->flow, at);
    }
    return !works;
}

/* The loops around the line of @pieces, as Loop. */
static GArray *find_loops(const CxpHostLines *host, const CxpPiece *pieces, size_t count)
{
    GArray *loops = g_array_new(false, false, sizeof(Loop));
    g_autoptr(GHashTable) heads = g_hash_table_new(NULL, NULL);
    CxpPosition function = cxp_host_lines_copy(host, pieces->copy)->declared;
    for (guint i = 0; i < host->blocks->len; i++) {
        const CxpBlock *block = &g_array_index(host->blocks, CxpBlock, i);
        if (!cxp_position_equal(cxp_host_lines_copy(host, block->copy)->declared, function))
            continue;
        CxpPosition head = declaration_in(host, block);
        if (!head.line || head.line > pieces->line || g_hash_table_contains(heads, GUINT_TO_POINTER(head.line)))
            continue;
        Loop loop = {head.line, MAX(last_by_code(host, block), last_by_marks(host, pieces, count, head))};
        if (loop.last >= pieces->line && g_hash_table_add(heads, GUINT_TO_POINTER(head.line)) &&
            (host->marks_statements ? has_mark_after(host, head) : may_be_head(host, block->copy, head.line)))
            g_array_append_val(loops, loop);
    }
    return loops;
}

/* A walk that stays in a loop. */
typedef struct Turn {
    const CxpHostLines *host;
    uint32_t copy, line;
    Loop loop;
    bool met_head, met_other_work, met_jump_back;
} Turn;

static bool has_mark_on(const CxpHostLines *host, uint32_t index, CxpPosition line)
{
    for (uint32_t i = host->first_statement[index]; i < host->first_statement[index + 1]; i++)
        if (cxp_host_lines_statement(host, i)->position.line == line.line &&
            cxp_host_lines_statement(host, i)->position.file == line.file)
            return true;
    return false;
}

static bool stays_in_loop(void *data, uint32_t index)
{
    Turn *turn = data;
    const CxpHostLines *host = turn->host;
    const CxpInstruction *instruction = &host->flow->instructions[index];
    CxpControl control = instruction->control;
    bool is_fixed = control != CXP_CONTROL_NEXT && control != CXP_CONTROL_JUMP;
    uint32_t line = line_of(host, index, turn->copy);
    CxpPosition head = {cxp_host_lines_copy(host, turn->copy)->declared.file, turn->loop.head, 0};
    turn->met_head |= line == head.line || (host->marks_statements && has_mark_on(host, index, head));
    if (line >= turn->loop.head && line <= turn->loop.last) {
        turn->met_jump_back |= control == CXP_CONTROL_BRANCH && instruction->target < instruction->addr;
        turn->met_other_work |= is_fixed && line != head.line && line != turn->line;
        return true;
    }
    return !is_fixed || !host->positions[index].line;
}

/* What a line is made of in one copy. */
typedef struct Makeup {
    unsigned starts, calls, branches, stores, stores_to_globals;
    bool has_vectors;
} Makeup;

static Makeup makeup_of(const CxpHostLines *host, const CxpPiece *pieces, size_t count, const GArray *starts,
                        uint32_t copy)
{
    Makeup makeup = {0};
    for (guint i = 0; i < starts->len; i++)
        makeup.starts += g_array_index(starts, CxpLineStart, i).copy == copy;
    for (const CxpPiece *piece = pieces; piece < pieces + count; piece++) {
        if (piece->copy != copy || piece->statement != UINT32_MAX)
            continue;
        const CxpInstruction *instruction = &host->flow->instructions[piece->instruction];
        CxpEffects effects = cxp_flow_effects(host->flow, piece->instruction);
        bool leaves = instruction->control == CXP_CONTROL_JUMP &&
                      cxp_flow_holding(host->flow, instruction->target) == CXP_NO_INSTRUCTION;
        makeup.calls += instruction->control == CXP_CONTROL_CALL || leaves;
        makeup.branches += instruction->control == CXP_CONTROL_BRANCH || instruction->control == CXP_CONTROL_INDIRECT;
        makeup.stores += effects.moves[0].kind == CXP_MOVE_STORE;
        makeup.stores_to_globals += effects.moves[0].kind == CXP_MOVE_STORE && effects.moves[0].base == CXP_NO_REGISTER;
        makeup.has_vectors |= effects.memory_size >= VECTOR_BYTES;
    }
    return makeup;
}

static bool may_miscount(const CxpHostLines *host, const CxpLineStart *start, uint32_t line, Makeup makeup, Loop loop)
{
    Turn turn = {host, start->copy, line, loop, .met_head = false};
    cxp_flow_walk(host->flow, start->instruction, CXP_FORWARD, stays_in_loop, &turn);
    bool comes_round = cxp_flow_was_reached(host->flow, start->instruction);
    stays_in_loop(&turn, start->instruction);
    bool goes_on = turn.met_head;
    cxp_flow_walk(host->flow, start->instruction, CXP_BACKWARD, stays_in_loop, &turn);
    if (makeup.calls)
        return makeup.starts == 1 && !comes_round && !turn.met_other_work;
    /* Only a volatile is stored to in each of the turns that were unrolled. */
    if (makeup.starts > 1 && makeup.stores_to_globals >= makeup.starts && !makeup.branches && !makeup.has_vectors)
        return false;
    bool leaves_loop =
        !goes_on && !makeup.branches && (host->marks_statements ? turn.met_other_work : turn.met_jump_back);
    return !leaves_loop && (makeup.starts > 1 || !comes_round || makeup.has_vectors);
}

void cxp_line_loops_check(const CxpHostLines *host, const CxpPiece *pieces, size_t count, GArray *starts)
{
    if (!host->is_optimised || starts->len == 0)
        return;
    g_autoptr(GArray) loops = find_loops(host, pieces, count);
    for (guint i = 0; loops->len && i < starts->len; i++) {
        CxpLineStart *start = &g_array_index(starts, CxpLineStart, i);
        Makeup makeup = makeup_of(host, pieces, count, starts, start->copy);
        for (guint k = 0; k < loops->len && !start->caveat; k++) {
            Loop loop = g_array_index(loops, Loop, k);
            if (loop.head == pieces->line && loop.last > loop.head)
                start->caveat = CXP_CAVEAT_LOOP_HEAD;
            else if (loop.head < pieces->line && may_miscount(host, start, pieces->line, makeup, loop))
                start->caveat = "it is in a loop that the optimiser has reshaped, and may not have code in each turn";
        }
    }
}
