#include "probe/host_lines.h"
#include "base/workers.h"
#include "dwarf/die.h"
#include "program/frames.h"
#include <dwarf.h>

uint32_t cxp_entry_view(const Dwarf_Die *copy)
{
    Dwarf_Die die = *copy;
    Dwarf_Attribute attribute;
    Dwarf_Word view;
    return dwarf_formudata(dwarf_attr(&die, DW_AT_GNU_entry_view, &attribute), &view) == 0 ? (uint32_t)view
                                                                                           : CXP_NO_VIEW;
}

bool cxp_host_table(CxpProgram *program, const CxpInstance *instance, CxpLineTable **table, GError **error)
{
    if (!instance->has_die)
        return cxp_frames_table_at(program, instance->host_entry, table, error);
    CxpDwarf *dwarf;
    if (!cxp_program_dwarf(program, &dwarf, error))
        return false;
    *table = cxp_lines_table(cxp_program_lines(program), cxp_dwarf_unit_of(dwarf, &instance->host_die), error);
    return *table;
}

static bool index_table(void *tables, size_t index, unsigned worker G_GNUC_UNUSED)
{
    cxp_line_table_index(((CxpLineTable **)tables)[index], NULL);
    return true;
}

bool cxp_line_tables_index(const GPtrArray *tables, GError **error)
{
    g_autoptr(GHashTable) distinct = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < tables->len; i++)
        g_hash_table_add(distinct, tables->pdata[i]);
    guint count;
    g_autofree void **all = g_hash_table_get_keys_as_array(distinct, &count);
    cxp_workers_run(count, index_table, all);
    for (guint i = 0; i < tables->len; i++)
        if (!cxp_line_table_index(tables->pdata[i], error))
            return false;
    return true;
}

static uint32_t add_copy(CxpHostLines *self, Dwarf_Die *die, uint32_t parent)
{
    CxpLines *lines = cxp_program_lines(self->findings->program);
    CxpCopy copy = {*die, parent, cxp_die_ranges(die), .view = cxp_entry_view(die),
                    .declared = cxp_lines_declared_at(lines, die)};
    if (parent != CXP_NO_COPY)
        copy.called_at = cxp_lines_called_at(lines, die);
    if (!cxp_die_entry(die, &copy.entry))
        copy.entry = 0;
    g_array_append_val(self->copies, copy);
    return self->copies->len - 1;
}

/* Sets @by_instruction to @value for the instructions in @ranges. */
static void fill(const CxpFlow *flow, const GArray *ranges, uint32_t *by_instruction, uint32_t value)
{
    for (guint i = 0; i < ranges->len; i++) {
        CxpStretch stretch = cxp_flow_stretch(flow, g_array_index(ranges, CxpRange, i));
        for (uint32_t at = stretch.first; at < stretch.end; at++)
            by_instruction[at] = value;
    }
}

static void add_copies_under(CxpHostLines *self, Dwarf_Die *die, uint32_t copy, unsigned depth)
{
    Dwarf_Die child;
    if (depth > CXP_MAX_DIE_DEPTH || dwarf_child(die, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine) {
            uint32_t inner = add_copy(self, &child, copy);
            fill(self->flow, cxp_host_lines_copy(self, inner)->ranges, self->innermost, inner);
            add_copies_under(self, &child, inner, depth + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
            g_autoptr(GArray) ranges = cxp_die_ranges(&child);
            fill(self->flow, ranges, self->block_owner, copy + 1);
            add_copies_under(self, &child, copy, depth + 1);
        }
    } while (dwarf_siblingof(&child, &child) == 0);
}

/* Only an optimising GCC has a row without code before one that is no statement. If it marks no statements, which it
 * decides for each function, then every change of position is one. */
static void note_code_row(CxpHostLines *self, const CxpRow *row)
{
    self->is_optimised |= row[-1].is_stmt && row[-1].addr == row->addr;
    self->marks_statements |= row[-1].line != row->line || row[-1].column != row->column;
}

static bool add_rows(CxpHostLines *self, CxpLineTable *table, CxpRange range, GError **error)
{
    CxpProgram *program = self->findings->program;
    g_autoptr(GArray) rows = cxp_line_table_rows(table, range, error);
    if (!rows)
        return false;
    const CxpFlow *flow = self->flow;
    for (guint i = 0; i < rows->len; i++) {
        const CxpRow *row = &g_array_index(rows, CxpRow, i);
        uint32_t at = cxp_flow_at(flow, row->addr);
        /* An empty last row is of the function that ends here. */
        if (at == CXP_NO_INSTRUCTION || (row->ends_sequence && row->end == row->addr))
            continue;
        CxpStatement statement = {at, row->view, cxp_lines_position(cxp_program_lines(program), table, row)};
        if (row->is_stmt)
            g_array_append_val(self->statements, statement);
        else if (i > 0)
            note_code_row(self, row);
        for (; at < flow->count && flow->instructions[at].addr < row->end; at++)
            self->positions[at] = statement.position;
    }
    return true;
}

static void index_statements(CxpHostLines *self)
{
    self->first_statement = g_new(uint32_t, self->flow->count + 1);
    for (uint32_t i = 0, next = 0; i <= self->flow->count; i++) {
        while (next < self->statements->len && g_array_index(self->statements, CxpStatement, next).instruction < i)
            next++;
        self->first_statement[i] = next;
    }
}

/* Clang describes calls only when it optimises. GCC always does, and is known by its frame base. */
static bool is_optimised_by_clang(Dwarf_Die *die)
{
    Dwarf_Attribute frame_base;
    Dwarf_Block block;
    return (dwarf_hasattr(die, DW_AT_call_all_calls) || dwarf_hasattr(die, DW_AT_GNU_all_call_sites)) &&
           dwarf_formblock(dwarf_attr(die, DW_AT_frame_base, &frame_base), &block) == 0 && block.length &&
           block.data[0] != DW_OP_call_frame_cfa;
}

static void clear_copy(void *copy)
{
    g_array_unref(((CxpCopy *)copy)->ranges);
}

CxpHostLines *cxp_host_lines_new(CxpFindings *findings, const CxpInstance *instance, GError **error)
{
    g_autoptr(CxpHostLines) self = g_new0(CxpHostLines, 1);
    self->findings = findings;
    self->flow = cxp_findings_decode_host(findings, instance);
    self->copies = g_array_new(false, false, sizeof(CxpCopy));
    g_array_set_clear_func(self->copies, clear_copy);
    self->statements = g_array_new(false, false, sizeof(CxpStatement));
    self->positions = g_new0(CxpPosition, self->flow->count + 1);
    self->innermost = g_new0(uint32_t, self->flow->count + 1);
    self->block_owner = g_new0(uint32_t, self->flow->count + 1);

    if (instance->has_die) {
        Dwarf_Die host = instance->host_die;
        add_copies_under(self, &host, add_copy(self, &host, CXP_NO_COPY), 0);
    } else {
        CxpCopy whole = {.parent = CXP_NO_COPY, .ranges = g_array_ref(instance->ranges), .instance = instance};
        g_array_append_val(self->copies, whole);
    }
    CxpLineTable *table;
    if (!cxp_host_table(findings->program, instance, &table, error))
        return NULL;
    g_autoptr(GArray) ranges = cxp_flow_ranges(self->flow);
    for (guint i = 0; table && i < ranges->len; i++)
        if (!add_rows(self, table, g_array_index(ranges, CxpRange, i), error))
            return NULL;
    index_statements(self);
    self->marks_statements &= self->is_optimised;
    self->is_optimised |= instance->has_die && is_optimised_by_clang(&cxp_host_lines_copy(self, 0)->die);
    return g_steal_pointer(&self);
}

void cxp_host_lines_free(CxpHostLines *self)
{
    if (!self)
        return;
    cxp_flow_free(self->flow);
    g_array_unref(self->copies);
    g_array_unref(self->statements);
    g_free(self->first_statement);
    g_free(self->positions);
    g_free(self->innermost);
    g_free(self->block_owner);
    g_free(self);
}

const CxpInstance *cxp_host_lines_instance(CxpHostLines *self, uint32_t copy)
{
    CxpCopy *wanted = cxp_host_lines_copy(self, copy);
    if (!wanted->instance)
        wanted->instance = cxp_findings_instance_of(self->findings, &cxp_host_lines_copy(self, 0)->die, &wanted->die);
    return wanted->instance;
}

bool cxp_host_lines_is_of(CxpHostLines *self, uint32_t copy, const CxpFunction *function)
{
    return strcmp(cxp_host_lines_instance(self, copy)->function->source_id, function->source_id) == 0;
}

bool cxp_line_set_has(const CxpLineSet *self, const char *file, uint32_t line)
{
    return file == self->file && line && line >= self->first && line <= self->last &&
           (!self->only || g_hash_table_contains(self->only, GUINT_TO_POINTER(line)));
}

static bool may_hold(const CxpCopy *copy, CxpPosition position)
{
    return copy->declared.file == position.file && copy->declared.line <= position.line;
}

/* The ranges of an inlined copy can take in an instruction whose row is the caller's. */
static uint32_t copy_of_instruction(const CxpHostLines *self, uint32_t index)
{
    for (uint32_t copy = self->innermost[index]; copy != CXP_NO_COPY; copy = cxp_host_lines_copy(self, copy)->parent)
        if (may_hold(cxp_host_lines_copy(self, copy), self->positions[index]))
            return copy;
    return self->innermost[index];
}

CxpPosition cxp_host_lines_position_in(const CxpHostLines *self, uint32_t index, uint32_t copy)
{
    CxpPosition position = self->positions[index];
    for (uint32_t at = copy_of_instruction(self, index); at != copy; at = cxp_host_lines_copy(self, at)->parent) {
        if (at == CXP_NO_COPY)
            return (CxpPosition){0};
        position = cxp_host_lines_copy(self, at)->called_at;
    }
    return position;
}

static void add_instructions(const CxpHostLines *self, const CxpLineSet *lines, GArray *pieces)
{
    for (uint32_t i = 0; i < self->flow->count; i++) {
        CxpPosition position = self->positions[i];
        if (self->flow->instructions[i].is_inert && cxp_flow_is_padding(self->flow, i))
            continue;
        for (uint32_t copy = copy_of_instruction(self, i); copy != CXP_NO_COPY;) {
            CxpPiece piece = {position.line, copy, i, UINT32_MAX};
            if (cxp_line_set_has(lines, position.file, position.line))
                g_array_append_val(pieces, piece);
            position = cxp_host_lines_copy(self, copy)->called_at;
            copy = cxp_host_lines_copy(self, copy)->parent;
        }
    }
}

/* How surely a statement at @addr is in @copy. It need not be at an instruction of the copy's own. */
static unsigned nearness(const CxpCopy *copy, uint64_t addr)
{
    if (copy->entry == addr)
        return 3;
    if (cxp_ranges_hold(copy->ranges, addr))
        return 2;
    return cxp_ranges_hold(copy->ranges, addr - 1);
}

typedef struct Claim {
    bool has_code, is_near;
    uint64_t declared;
    unsigned nearness;
    uint64_t entry;
} Claim;

static bool is_stronger(const Claim *a, const Claim *b)
{
    if (a->has_code != b->has_code)
        return a->has_code;
    if (a->is_near != b->is_near)
        return a->is_near;
    if (a->declared != b->declared)
        return a->declared > b->declared;
    return a->nearness != b->nearness ? a->nearness > b->nearness : a->entry > b->entry;
}

/* No function's last line is recorded. So a line is taken for that of a function that has code of it (@coded holds
 * line << 32 | the line of such a function), and of several for the one that is declared last before it. */
static uint32_t copy_of_statement(const CxpHostLines *self, const CxpStatement *statement, const GArray *candidates,
                                  GHashTable *coded)
{
    uint64_t addr = self->flow->instructions[statement->instruction].addr;
    CxpPosition at = statement->position;
    uint32_t best = CXP_NO_COPY;
    Claim strongest = {0};
    for (guint i = 0; i < candidates->len; i++) {
        uint32_t index = g_array_index(candidates, uint32_t, i);
        const CxpCopy *copy = cxp_host_lines_copy(self, index);
        CxpPosition declared = copy->declared;
        if (!may_hold(copy, at) || (declared.line == at.line && at.column && declared.column > at.column))
            continue;
        uint64_t key = (uint64_t)at.line << 32 | declared.line;
        unsigned near = nearness(copy, addr);
        if (near == 3 && copy->view != CXP_NO_VIEW && copy->view > statement->view)
            near = 0;
        Claim claim = {declared.line == at.line || g_hash_table_contains(coded, &key), near > 0,
                       (uint64_t)declared.line << 32 | declared.column, near, copy->entry <= addr ? copy->entry : 0};
        if (best == CXP_NO_COPY || is_stronger(&claim, &strongest)) {
            best = index;
            strongest = claim;
        }
    }
    return best == CXP_NO_COPY ? self->innermost[statement->instruction] : best;
}

static void add_statements(const CxpHostLines *self, const CxpLineSet *lines, GArray *pieces)
{
    g_autoptr(GHashTable) coded = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (guint i = 0; i < pieces->len; i++) {
        const CxpPiece *piece = &g_array_index(pieces, CxpPiece, i);
        uint64_t key = (uint64_t)piece->line << 32 | cxp_host_lines_copy(self, piece->copy)->declared.line;
        if (!g_hash_table_contains(coded, &key))
            g_hash_table_add(coded, g_memdup2(&key, sizeof key));
    }
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < self->copies->len; i++)
        if (may_hold(cxp_host_lines_copy(self, i), (CxpPosition){lines->file, lines->last, 0}))
            g_array_append_val(candidates, i);
    for (uint32_t i = 0; i < self->statements->len; i++) {
        const CxpStatement *statement = &g_array_index(self->statements, CxpStatement, i);
        if (!cxp_line_set_has(lines, statement->position.file, statement->position.line))
            continue;
        CxpPiece piece = {statement->position.line, copy_of_statement(self, statement, candidates, coded),
                          statement->instruction, i};
        g_array_append_val(pieces, piece);
    }
}

static int compare_pieces(const void *first, const void *second)
{
    const CxpPiece *a = first, *b = second;
    if (a->line != b->line)
        return cxp_compare(a->line, b->line);
    return a->copy != b->copy ? cxp_compare(a->copy, b->copy) : cxp_compare(a->instruction, b->instruction);
}

GArray *cxp_host_lines_pieces(const CxpHostLines *self, const CxpLineSet *lines)
{
    GArray *pieces = g_array_new(false, false, sizeof(CxpPiece));
    add_instructions(self, lines, pieces);
    if (self->marks_statements)
        add_statements(self, lines, pieces);
    g_array_sort(pieces, compare_pieces);
    return pieces;
}
