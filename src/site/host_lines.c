#include "site/host_lines.h"
#include "dwarf/die.h"
#include "program/frames.h"
#include "scan/walk.h"
#include <dwarf.h>

bool cxp_host_table(CxpProgram *program, const CxpInstance *instance, CxpLineTable **table, GError **error)
{
    if (!instance->has_die)
        return cxp_frames_table_at(program, instance->host_entry, table, error);
    *table = cxp_lines_table(cxp_program_lines(program), instance->unit, error);
    return *table;
}

/* Most copies in a unit are of a few functions. */
static CxpPosition declared_at(CxpFindings *findings, const CxpCode *code)
{
    const CxpPosition *known = g_hash_table_lookup(findings->declared, GSIZE_TO_POINTER(code->origin));
    if (known)
        return *known;
    CxpPosition position =
        cxp_lines_raw_declared_at(cxp_program_lines(findings->program), (CxpDieAddress){code->unit, code->die_offset});
    if (code->origin)
        g_hash_table_insert(findings->declared, GSIZE_TO_POINTER(code->origin), g_memdup2(&position, sizeof position));
    return position;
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

/* A pass over the DIEs of a host. */
typedef struct Tree {
    CxpHostLines *host;
    const CxpInstance *instance;
    CxpLineTable *table;
    uint32_t host_offset;
    CxpWalk walk;
} Tree;

static uint32_t add_copy(const Tree *tree, const CxpCode *code, uint32_t parent)
{
    CxpHostLines *self = tree->host;
    CxpLines *lines = cxp_program_lines(self->findings->program);
    CxpCopy copy = {cxp_die_beside(&tree->instance->host_die, tree->host_offset, code->die_offset),
                    parent,
                    g_array_ref(code->ranges),
                    code->entry,
                    code->view,
                    .is_marked = code->is_marked};
    if (parent == CXP_NO_COPY) {
        copy.declared = cxp_lines_raw_declared_at(lines, (CxpDieAddress){code->unit, code->die_offset});
    } else {
        copy.declared = declared_at(self->findings, code);
        copy.called_at = cxp_code_called_at(code, lines, tree->table);
        fill(self->flow, code->ranges, self->innermost, self->copies->len);
    }
    return g_array_append_val(self->copies, copy)->len - 1;
}

static void add_block(CxpHostLines *self, const CxpCode *code, uint32_t copy)
{
    CxpBlock block = {copy, {code->unit, code->die_offset}, g_array_ref(code->ranges)};
    g_array_append_val(self->blocks, block);
    fill(self->flow, code->ranges, self->block_owner, copy + 1);
}

static bool is_block(unsigned tag)
{
    return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* Adds the DIE that the walk has just passed, which is in @copy, and those under it. */
static bool add_scope(Tree *tree, const CxpAbbrev *abbrev, uint32_t copy, unsigned depth, GError **error)
{
    CxpHostLines *self = tree->host;
    g_auto(CxpCode) code = {0};
    if (!cxp_code_read(&code, &self->findings->reader, tree->instance->unit, cxp_walk_offset(&tree->walk), error))
        return false;
    if (depth > 0 && is_block(abbrev->tag))
        add_block(self, &code, copy);
    else
        copy = add_copy(tree, &code, copy);
    for (const CxpAbbrev *child;
         abbrev->depth_change > 0 && (child = cxp_walk_next(&tree->walk)) && child->depth_change >= 0;) {
        if (depth > CXP_MAX_DIE_DEPTH || (child->tag != DW_TAG_inlined_subroutine && !is_block(child->tag)))
            cxp_walk_skip_under(&tree->walk, child);
        else if (!add_scope(tree, child, copy, depth + 1, error))
            return false;
    }
    return true;
}

static bool add_copies(CxpHostLines *self, const CxpInstance *instance, CxpLineTable *table, GError **error)
{
    if (!instance->has_die) {
        CxpCopy whole = {.parent = CXP_NO_COPY, .ranges = g_array_ref(instance->ranges), .instance = instance};
        g_array_append_val(self->copies, whole);
        return true;
    }
    CxpUnit *unit = instance->unit;
    if (self->findings->reader.unit != unit)
        g_hash_table_remove_all(self->findings->declared);
    uint32_t host_offset = cxp_instance_host(instance).die_offset;
    Tree tree = {self, instance, table, host_offset, cxp_walk_from(unit, host_offset)};
    const CxpAbbrev *abbrev = cxp_walk_next(&tree.walk);
    if (!abbrev)
        return cxp_unit_fail(unit, host_offset, "there is no entry where one should be", error);
    return add_scope(&tree, abbrev, CXP_NO_COPY, 0, error) && cxp_walk_finish(&tree.walk, unit, error);
}

/* Only an optimising GCC has a row without code before one that is no statement, or two marks
 * of one line at one address. If it marks no statements, which it
 * decides for each function, then every change of position is one. */
static void note_code_row(CxpHostLines *self, const CxpRow *row, bool follows_two_rows)
{
    bool follows_two_marks = follows_two_rows && row[-2].is_stmt && row[-2].addr == row[-1].addr &&
                             row[-2].line == row[-1].line && !row[-1].prologue_end;
    self->is_optimised |= row[-1].is_stmt && (row[-1].addr == row->addr || follows_two_marks);
    self->marks_statements |= row[-1].line != row->line || row[-1].column != row->column;
}

static bool add_rows(CxpHostLines *self, CxpLineTable *table, CxpRange range, GError **error)
{
    CxpProgram *program = self->findings->program;
    g_autoptr(GArray) rows = cxp_line_table_rows(table, range, error);
    if (!rows)
        return false;
    const CxpFlow *flow = self->flow;
    uint32_t near = cxp_flow_at(flow, range.start);
    for (guint i = 0; i < rows->len; i++) {
        const CxpRow *row = &g_array_index(rows, CxpRow, i);
        while (near + 1 < flow->count && flow->instructions[near].addr < row->addr)
            near++;
        uint32_t at = flow->instructions[near].addr == row->addr ? near : CXP_NO_INSTRUCTION;
        /* An empty last row is of the function that ends here. */
        if (at == CXP_NO_INSTRUCTION || (row->ends_sequence && row->end == row->addr))
            continue;
        CxpStatement statement = {at, row->view, cxp_lines_position(cxp_program_lines(program), table, row)};
        if (row->is_stmt)
            g_array_append_val(self->statements, statement);
        else if (i > 0)
            note_code_row(self, row, i > 1);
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
bool cxp_host_is_optimised_by_clang(const CxpInstance *instance)
{
    CxpDieAddress die = cxp_instance_host(instance);
    CxpAttribute frame_base = cxp_raw_own(die, DW_AT_frame_base).is;
    CxpReader expression = cxp_reader_at(cxp_unit_bytes(die.unit), frame_base.value);
    return (cxp_raw_own(die, DW_AT_call_all_calls).unit || cxp_raw_own(die, DW_AT_GNU_all_call_sites).unit) &&
           frame_base.form == DW_FORM_exprloc && cxp_reader_uleb(&expression) &&
           cxp_reader_u8(&expression) != DW_OP_call_frame_cfa;
}

static void clear_copy(void *copy)
{
    g_array_unref(((CxpCopy *)copy)->ranges);
}

static void clear_block(void *block)
{
    g_array_unref(((CxpBlock *)block)->ranges);
}

CxpHostLines *cxp_host_lines_new(CxpFindings *findings, const CxpInstance *instance, GError **error)
{
    return cxp_host_lines_of_flow(findings, instance, cxp_findings_decode_host(findings, instance), error);
}

CxpHostLines *cxp_host_lines_of_flow(CxpFindings *findings, const CxpInstance *instance, CxpFlow *flow, GError **error)
{
    g_autoptr(CxpHostLines) self = g_new0(CxpHostLines, 1);
    self->findings = findings;
    self->flow = flow;
    self->copies = g_array_new(false, false, sizeof(CxpCopy));
    g_array_set_clear_func(self->copies, clear_copy);
    self->blocks = g_array_new(false, false, sizeof(CxpBlock));
    g_array_set_clear_func(self->blocks, clear_block);
    self->statements = g_array_new(false, false, sizeof(CxpStatement));
    self->positions = g_new0(CxpPosition, self->flow->count + 1);
    self->innermost = g_new0(uint32_t, self->flow->count + 1);
    self->block_owner = g_new0(uint32_t, self->flow->count + 1);

    CxpLineTable *table;
    if (!cxp_host_table(findings->program, instance, &table, error) || !add_copies(self, instance, table, error))
        return NULL;
    g_autoptr(GArray) ranges = cxp_flow_ranges(self->flow);
    for (guint i = 0; table && i < ranges->len; i++)
        if (!add_rows(self, table, g_array_index(ranges, CxpRange, i), error))
            return NULL;
    index_statements(self);
    self->marks_statements &= self->is_optimised;
    self->is_optimised |= instance->has_die && cxp_host_is_optimised_by_clang(instance);
    return g_steal_pointer(&self);
}

void cxp_host_lines_free(CxpHostLines *self)
{
    if (!self)
        return;
    cxp_flow_free(self->flow);
    g_array_unref(self->copies);
    g_array_unref(self->blocks);
    g_array_unref(self->statements);
    g_free(self->first_statement);
    g_free(self->positions);
    g_free(self->innermost);
    g_free(self->block_owner);
    g_free(self);
}

static int locate_copy(const void *die, const void *copy)
{
    return cxp_compare((uintptr_t)((const Dwarf_Die *)die)->addr, (uintptr_t)((const CxpCopy *)copy)->die.addr);
}

uint32_t cxp_host_lines_find(const CxpHostLines *self, const Dwarf_Die *die)
{
    const CxpCopy *found = bsearch(die, self->copies->data, self->copies->len, sizeof *found, locate_copy);
    return found ? (uint32_t)(found - cxp_host_lines_copy(self, 0)) : CXP_NO_COPY;
}

const CxpInstance *cxp_host_lines_instance(CxpHostLines *self, uint32_t copy)
{
    CxpCopy *wanted = cxp_host_lines_copy(self, copy);
    if (!wanted->instance)
        wanted->instance = cxp_findings_instance_of(self->findings, &cxp_host_lines_copy(self, 0)->die, &wanted->die);
    return wanted->instance;
}

uint32_t cxp_host_lines_sibling_at(const CxpHostLines *self, uint32_t index, uint32_t copy)
{
    uint32_t holder = self->innermost[index];
    while (holder != CXP_NO_COPY &&
           !cxp_position_equal(cxp_host_lines_copy(self, holder)->declared, cxp_host_lines_copy(self, copy)->declared))
        holder = cxp_host_lines_copy(self, holder)->parent;
    return holder;
}

bool cxp_host_lines_is_of(CxpHostLines *self, uint32_t copy, const CxpFunction *function)
{
    const CxpFunction *own = cxp_host_lines_instance(self, copy)->function;
    /* GCC gives the body of a coroutine only its name. */
    return strcmp(own->source_id, function->source_id) == 0 ||
           (!own->declared.line && strcmp(own->name, function->name) == 0);
}

bool cxp_host_lines_is_coroutine(CxpHostLines *self)
{
    const CxpInstance *host = cxp_host_lines_instance(self, 0);
    CxpDwarf *dwarf = NULL;
    if (!host->has_die || !cxp_program_dwarf(self->findings->program, &dwarf, NULL))
        return false;
    g_autoptr(GArray) children = cxp_nesting_children(cxp_instance_host(host));
    for (guint i = 0; i < children->len; i++) {
        const char *name = cxp_raw_name(dwarf, (CxpDieAddress){host->unit, g_array_index(children, uint32_t, i)});
        if (g_strcmp0(name, host->function->declared.line ? "__promise" : "frame_ptr") == 0)
            return true;
    }
    return false;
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
