#include "value/assignments.h"
#include "dwarf/die.h"
#include "value/mentions.h"
#include <dwarf.h>

enum {
    MAX_PROLOGUE_BYTES = 256,
    MAX_INSTRUCTIONS = 4096,
    MAX_SMALL_CLASS = 16,
};

static const char reassigned[] =
    "may already have been given a new value by the function's first instruction. Probe a line of the function";
static const char needs_source[] =
    "may have been given a new value that needs no code, and only the source can tell. Give its folder with -s DIR";

/* The source */

/* CxpMentions or NULL, by text and declaration. */
static void *known_mentions_new(CxpProgram *program G_GNUC_UNUSED)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)cxp_mentions_free);
}

/* Borrowed. NULL if the source is not at hand. */
static const CxpMentions *mentions_of(const CxpScene *scene, const char *path, const CxpDeclared *variable)
{
    const CxpSourceText *text =
        cxp_source_text_trusted(scene->program, (CxpSourceFile){path, scene->site->instance->unit, scene->source_dir});
    if (!text)
        return NULL;
    GHashTable *known = cxp_program_attachment(scene->program, known_mentions_new, (GDestroyNotify)g_hash_table_unref);
    g_autofree char *key = g_strdup_printf("%p %u %d %d %s", (const void *)text, variable->line, variable->is_parameter,
                                           variable->is_class, variable->name);
    void *found = NULL;
    if (!g_hash_table_lookup_extended(known, key, NULL, &found))
        g_hash_table_insert(known, g_steal_pointer(&key), found = cxp_mentions_find(text, variable));
    return found;
}

/* One variable at one site. */
typedef struct Check {
    const CxpScene *scene;
    const CxpVariable *variable;
    CxpType type;
    CxpPosition declared;
    const CxpMentions *mentions; /* NULL without the source */
} Check;

static Check check_new(const CxpScene *scene, const CxpVariable *variable)
{
    Dwarf_Die die = variable->die;
    Check self = {scene, variable, cxp_scene_type(scene, variable),
                  cxp_lines_declared_at(cxp_program_lines(scene->program), &die), NULL};
    CxpDeclared declared = {variable->name, self.declared.line, variable->is_parameter,
                            self.type.kind == CXP_TYPE_CLASS || self.type.kind == CXP_TYPE_ARRAY};
    if (self.declared.file)
        self.mentions = mentions_of(scene, self.declared.file, &declared);
    return self;
}

static const CxpMention *mention_at(const Check *self, guint index)
{
    return &g_array_index(self->mentions->all, CxpMention, index);
}

typedef struct Row {
    CxpRow row;
    CxpPosition position;
} Row;

static GArray *rows_in(const CxpScene *scene, CxpRange range)
{
    CxpLines *lines = cxp_program_lines(scene->program);
    CxpLineTable *table = cxp_lines_table(lines, cxp_dwarf_unit_of(scene->dwarf, &scene->host), NULL);
    g_autoptr(GArray) bare = table ? cxp_line_table_rows(table, range, NULL) : NULL;
    GArray *rows = g_array_new(false, false, sizeof(Row));
    for (guint i = 0; bare && i < bare->len; i++) {
        const CxpRow *row = &g_array_index(bare, CxpRow, i);
        g_array_append_vals(rows, &(Row){*row, cxp_lines_position(lines, table, row)}, 1);
    }
    return rows;
}

/* 0 if it is not in the variable's scope. Without a column, it is the end of the line. */
static CxpTextPlace place_of(const Check *self, CxpPosition position)
{
    bool is_inside = position.file == self->declared.file && position.line >= self->declared.line &&
                     cxp_text_place(position.line, 0) <= self->mentions->end;
    return is_inside ? cxp_text_place(position.line, position.column ? position.column : UINT32_MAX) : 0;
}

/* How far the function has got at an entry; 0 if that is not known. The locations there are those after the prologue,
 * and after each statement that shares the address. */
static CxpTextPlace progress_at_entry(const Check *self)
{
    const CxpScene *scene = self->scene;
    uint64_t addr = scene->site->meant_addr;
    bool has_prologue = scene->site->at_entry && !scene->is_by_gcc;
    g_autoptr(GArray) rows = rows_in(scene, (CxpRange){addr, addr + (has_prologue ? MAX_PROLOGUE_BYTES : 1)});
    CxpTextPlace place = 0;
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        if (has_prologue && row->row.prologue_end)
            return place_of(self, cxp_scene_position(scene, row->row.addr));
        place = MAX(place, place_of(self, row->position));
    }
    return has_prologue ? 0 : MAX(place, place_of(self, cxp_scene_position(scene, addr)));
}

/* Types */

static bool is_constant_type(CxpDwarf *dwarf, Dwarf_Die owner)
{
    for (unsigned steps = 0; steps < CXP_MAX_DIE_DEPTH && cxp_die_reference(dwarf, &owner, DW_AT_type, &owner); steps++)
        if (dwarf_tag(&owner) != DW_TAG_typedef)
            return dwarf_tag(&owner) == DW_TAG_const_type;
    return false;
}

static bool can_be_assigned(const CxpScene *scene, const CxpVariable *variable)
{
    Dwarf_Die die = variable->die;
    return variable->name && !cxp_die_flag(scene->dwarf, &die, DW_AT_artificial) &&
           cxp_scene_type(scene, variable).kind != CXP_TYPE_REFERENCE && !is_constant_type(scene->dwarf, die);
}

/* Whether the inlined @call has a parameter through which it could change the variable, or a number in it. */
static bool borrows(const Check *self, Dwarf_Die call)
{
    CxpDwarf *dwarf = self->scene->dwarf;
    Dwarf_Die child;
    cxp_die_origin(dwarf, &call, &call);
    for (int end = dwarf_child(&call, &child); !end; end = dwarf_siblingof(&child, &child)) {
        CxpType type = dwarf_tag(&child) == DW_TAG_formal_parameter ? cxp_type_of(dwarf, &child) : (CxpType){0};
        bool is_this = type.kind == CXP_TYPE_POINTER && cxp_die_flag(dwarf, &child, DW_AT_artificial);
        if ((type.kind != CXP_TYPE_REFERENCE && !is_this) || is_constant_type(dwarf, type.die))
            continue;
        CxpType target = cxp_type_target(dwarf, &type);
        if (target.die.addr == self->type.die.addr ||
            (self->type.kind == CXP_TYPE_CLASS && target.kind != CXP_TYPE_CLASS))
            return true;
    }
    return false;
}

static bool is_in_statement(const Check *self, CxpPosition position, const CxpMention *mention)
{
    CxpTextPlace place = place_of(self, position);
    return position.column ? place >= mention->start && place <= mention->end
                           : place >= mention->start && cxp_text_place(position.line, 0) <= mention->end;
}

/* The call in the statement of @mention that is inlined into @scope. */
static bool find_call_of(const Check *self, const CxpMention *mention, Dwarf_Die scope, unsigned depth, Dwarf_Die *call)
{
    Dwarf_Die child;
    for (int end = dwarf_child(&scope, &child); !end && depth < CXP_MAX_DIE_DEPTH;
         end = dwarf_siblingof(&child, &child)) {
        *call = child;
        if (dwarf_tag(&child) == DW_TAG_inlined_subroutine
                ? is_in_statement(self, cxp_lines_called_at(cxp_program_lines(self->scene->program), &child), mention)
                : dwarf_tag(&child) == DW_TAG_lexical_block && find_call_of(self, mention, child, depth + 1, call))
            return true;
    }
    return false;
}

/* Whether a statement that hands the variable over may change it unseen: the callee is inlined and takes a reference,
 * or it has left no code to tell by. */
static bool may_change_unseen(const Check *self, const CxpMention *mention)
{
    const CxpScene *scene = self->scene;
    Dwarf_Die call;
    if (find_call_of(self, mention, scene->function, 0, &call))
        return borrows(self, call);
    const GArray *ranges = scene->site->instance->ranges;
    for (guint i = 0; i < ranges->len; i++) {
        g_autoptr(GArray) rows = rows_in(scene, g_array_index(ranges, CxpRange, i));
        for (guint k = 0; k < rows->len; k++)
            if (is_in_statement(self, g_array_index(rows, Row, k).position, mention))
                return false;
    }
    return true;
}

static bool is_lent_in(const Check *self, Dwarf_Die scope, unsigned depth)
{
    Dwarf_Die child;
    for (int end = dwarf_child(&scope, &child); !end && depth < CXP_MAX_DIE_DEPTH;
         end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_inlined_subroutine
                ? borrows(self, child)
                : dwarf_tag(&child) == DW_TAG_lexical_block && is_lent_in(self, child, depth + 1))
            return true;
    return false;
}

/* At an entry */

static bool is_place_of_another(const CxpScene *scene, const CxpVariable *parameter, const CxpPiece *piece)
{
    for (guint i = 0; i < scene->variables->len && cxp_scene_variable(scene, i)->is_parameter; i++) {
        g_auto(CxpDescription) other = {0};
        if (cxp_scene_variable(scene, i) == parameter ||
            !cxp_describe(scene, cxp_scene_variable(scene, i), &other, NULL))
            continue;
        for (guint k = 0; k < other.location->len; k++) {
            const CxpPiece *its = cxp_location_piece(other.location, k);
            if (its->kind == piece->kind && cxp_formula_equal(its->formula, piece->formula))
                return true;
        }
    }
    return false;
}

/* Whether the piece is what an assignment without code leaves: a constant, a computation, or another's register. */
static bool needs_no_code(const CxpScene *scene, const CxpVariable *parameter, const CxpPiece *piece)
{
    if (piece->kind != CXP_PIECE_NUMBER)
        return piece->kind != CXP_PIECE_MEMORY;
    g_autoptr(CxpFormula) formula = cxp_formula_copy(piece->formula);
    cxp_formula_narrow(
        formula, (unsigned)MIN(piece->bit_size, MIN(cxp_scene_type(scene, parameter).size, sizeof(uint64_t)) * 8));
    return formula->len != 1 || cxp_formula_step(formula, 0).operation != CXP_OP_REGISTER ||
           is_place_of_another(scene, parameter, piece);
}

/* The view after an entry's is the start of the first statement, unless GCC has lost or never made that mark. */
static bool first_statement_is_marked(const CxpScene *scene)
{
    const CxpSite *site = scene->site;
    uint32_t view = site->view == CXP_NO_VIEW ? 0 : site->view;
    g_autoptr(GArray) rows = rows_in(scene, (CxpRange){site->meant_addr, site->meant_addr + 1});
    const Row *head = NULL;
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        if (row->row.view <= view)
            head = row;
        else if (head && row->row.is_stmt)
            return row->position.file == head->position.file && row->position.line >= head->position.line;
    }
    return false;
}

static bool view_vouches(const CxpScene *scene, const CxpVariable *parameter, const CxpDescription *said)
{
    for (guint i = 0; i < said->location->len && said->views_late == 1; i++) {
        const CxpPiece *piece = cxp_location_piece(said->location, i);
        if (!piece->reason && needs_no_code(scene, parameter, piece))
            return first_statement_is_marked(scene);
    }
    return said->views_late <= 1;
}

static const char *doubt_at_entry(const Check *self, const CxpPiece *piece)
{
    if (!self->mentions)
        return needs_no_code(self->scene, self->variable, piece) ? needs_source : NULL;
    if (self->mentions->may_lack_some && needs_no_code(self->scene, self->variable, piece))
        return reassigned;
    if (!self->mentions->all->len)
        return NULL;
    CxpTextPlace place = progress_at_entry(self);
    bool is_inlined = !self->scene->site->at_entry, is_suspect = needs_no_code(self->scene, self->variable, piece);
    for (guint i = 0; i < self->mentions->all->len; i++) {
        const CxpMention *mention = mention_at(self, i);
        bool has_begun = place >= mention->start, is_over = place >= mention->end;
        bool may_have_run = mention->is_argument
                                ? (is_suspect || (is_inlined && has_begun)) && may_change_unseen(self, mention)
                                : is_suspect || (is_inlined && (!place || (has_begun && !mention->leads)));
        if (is_over || may_have_run)
            return reassigned;
    }
    return NULL;
}

/* Elsewhere */

static CxpTextPlace place_of_site(const Check *self)
{
    const CxpSite *site = self->scene->site;
    CxpPosition position = site->position;
    position.column = 1;
    return place_of(self, site->kind == CXP_SITE_LINE ? position : cxp_scene_position(self->scene, site->meant_addr));
}

/* If it knows just one of a variable's values, and that is a constant, GCC gives it for the whole scope. */
static const char *doubt_of_one_constant(const Check *self)
{
    if (!self->mentions)
        return needs_source;
    if (self->mentions->may_lack_some)
        return CXP_OPTIMISED_OUT;
    CxpTextPlace place = place_of_site(self);
    for (guint i = 0; i < self->mentions->all->len; i++)
        if (place < mention_at(self, i)->end &&
            (!mention_at(self, i)->is_argument || may_change_unseen(self, mention_at(self, i))))
            return CXP_OPTIMISED_OUT;
    return NULL;
}

/* Some pieces may be constants. */
static bool is_in_registers(const CxpLocation *location)
{
    for (guint i = 0; i < location->len; i++) {
        const CxpPiece *piece = cxp_location_piece(location, i);
        if (piece->kind != CXP_PIECE_BYTES && (piece->kind != CXP_PIECE_NUMBER || piece->formula->len != 1))
            return false;
    }
    return true;
}

static uint64_t source_of_copy(const CxpEffects *effects)
{
    const CxpMove *move = &effects->moves[0];
    bool is_copy =
        move->kind == CXP_MOVE_COPY && !move->offset && move->base != CXP_NO_REGISTER && move->reg != CXP_NO_REGISTER;
    return is_copy ? CXP_REGISTER_BIT(move->base) : 0;
}

/* Where one value is. */
typedef struct Copies {
    uint64_t registers;
    CxpMove spill; /* the last store of it; CXP_MOVE_NONE once something else is there */
} Copies;

static void follow_copies(Copies *self, const CxpEffects *effects)
{
    const CxpMove *move = &effects->moves[0];
    bool is_at_spill =
        self->spill.kind != CXP_MOVE_NONE && move->base == self->spill.base && move->offset == self->spill.offset;
    bool takes_it = (source_of_copy(effects) & self->registers) || (move->kind == CXP_MOVE_LOAD && is_at_spill);
    if (move->kind == CXP_MOVE_STORE && move->reg != CXP_NO_REGISTER && (self->registers & CXP_REGISTER_BIT(move->reg)))
        self->spill = *move;
    else if (move->kind == CXP_MOVE_STORE && is_at_spill)
        self->spill.kind = CXP_MOVE_NONE;
    self->registers =
        takes_it ? self->registers | effects->changed_registers : self->registers & ~effects->changed_registers;
}

static bool is_spilled_at(const CxpScene *scene, const Copies *copies, const CxpPiece *piece)
{
    g_autoptr(CxpLocation) slot = cxp_replace_marks(scene, cxp_location_in_memory(cxp_formula_copy(piece->formula)));
    const CxpFormula *address = cxp_location_piece(slot, 0)->formula;
    uint64_t base = 0;
    int64_t offset = 0;
    return copies->spill.kind != CXP_MOVE_NONE && address && cxp_formula_as_register(address, &base, &offset) &&
           base == copies->spill.base && offset == copies->spill.offset;
}

/* The places that hold the first value that is described, if the code runs straight from there to the site. */
static Copies copies_of_first_value(const Check *self, uint64_t first_addr)
{
    CxpSite site = {.kind = CXP_SITE_OFFSET,
                    .instance = self->scene->site->instance,
                    .meant_addr = first_addr,
                    .view = CXP_NO_VIEW};
    CxpScene there = *self->scene;
    there.site = &site;
    g_auto(CxpDescription) said = {0};
    if (first_addr > self->scene->site->meant_addr || !cxp_describe(&there, self->variable, &said, NULL) ||
        !is_in_registers(said.location))
        return (Copies){0};
    Copies copies = {.registers = cxp_location_registers(said.location)};
    const CxpFlow *flow = cxp_scene_flow(self->scene);
    uint32_t first = cxp_flow_at(flow, first_addr), end = cxp_flow_at(flow, self->scene->site->meant_addr);
    if (first >= flow->count || end - first > MAX_INSTRUCTIONS)
        return (Copies){0};
    CxpEffects effects = first ? cxp_flow_effects(flow, first - 1) : (CxpEffects){0};
    copies.registers |= effects.changed_registers & copies.registers ? source_of_copy(&effects) : 0;
    for (uint32_t i = first; i < end; i++) {
        effects = cxp_flow_effects(flow, i);
        follow_copies(&copies, &effects);
    }
    return copies;
}

/* Without views, compilers can lose sight of an assignment or describe it late, and GCC can miss one to a member. They
 * go on following the old value. Clang also gets constants out of order. So neither a constant nor the first value that
 * is described is trusted where the source has had two. */
static const char *doubt_of_old_value(const Check *self, const CxpDescription *said)
{
    static const char old[] = "may be described here as it was before an assignment. Probe another line";
    if (!self->mentions || !self->mentions->all->len)
        return NULL;
    const CxpPiece *first = cxp_location_piece(said->location, 0);
    uint64_t registers = cxp_location_registers(said->location);
    Copies copies = registers ? copies_of_first_value(self, said->first_addr) : (Copies){0};
    if (first->kind == CXP_PIECE_MEMORY ? !is_spilled_at(self->scene, &copies, first) : registers & ~copies.registers)
        return NULL;
    CxpTextPlace place = place_of_site(self);
    unsigned values = self->mentions->starts_with_value;
    for (guint i = 0; i < self->mentions->all->len && mention_at(self, i)->end <= place && values < 2; i++) {
        const CxpMention *mention = mention_at(self, i);
        values += mention->is_certain || (mention->is_argument && may_change_unseen(self, mention));
    }
    return values > 1 ? old : NULL;
}

/* A class that was passed on the stack is said to be there throughout, while the code changes a copy in registers. */
static const char *doubt_of_callers_copy(const Check *self)
{
    static const char left_behind[] =
        "is described only as it was passed, and the function changes it. Probe the entry";
    bool may_be_lent = !self->mentions;
    for (guint i = 0; self->mentions && i < self->mentions->all->len; i++) {
        if (!mention_at(self, i)->is_argument)
            return left_behind;
        may_be_lent = true;
    }
    return may_be_lent && is_lent_in(self, self->scene->function, 0) ? left_behind : NULL;
}

static bool is_on_callers_stack(const CxpScene *scene, const CxpVariable *parameter, const CxpDescription *said)
{
    const CxpPiece *first = cxp_location_piece(said->location, 0);
    CxpSlot slot;
    return cxp_piece_any_slot(first, 0, &slot) && slot.cfa_offset >= 0 && first->formula->len == slot.steps &&
           (said->is_for_whole_scope ||
            (first->bit_size == CXP_ALL_BITS && cxp_scene_type(scene, parameter).kind == CXP_TYPE_CLASS));
}

/* GCC goes on from there to the registers that its parts are loaded into. */
static bool arrives_on_stack(const CxpScene *scene, const CxpVariable *parameter)
{
    CxpType type = cxp_scene_type(scene, parameter);
    if (!scene->is_by_gcc || type.kind != CXP_TYPE_CLASS || type.size > MAX_SMALL_CLASS ||
        scene->site->instance->kind == CXP_INSTANCE_INLINED)
        return false;
    CxpSite entry;
    CxpScene at_entry = cxp_scene_at_entry(scene, &entry);
    g_auto(CxpDescription) said = {0};
    return cxp_describe(&at_entry, parameter, &said, NULL) && is_on_callers_stack(scene, parameter, &said);
}

static const char *doubt_elsewhere(const CxpScene *scene, const CxpVariable *variable, const CxpDescription *said)
{
    bool is_in_place =
        variable->is_parameter && (is_on_callers_stack(scene, variable, said) || arrives_on_stack(scene, variable));
    bool is_gcc_constant = scene->is_by_gcc && said->is_one_constant;
    bool is_spilled = !said->is_for_whole_scope && said->location->len == 1 &&
                      cxp_location_piece(said->location, 0)->kind == CXP_PIECE_MEMORY;
    bool may_be_old = (is_spilled || is_in_registers(said->location)) &&
                      (said->views_late == UINT64_MAX ||
                       (variable->is_parameter && cxp_scene_type(scene, variable).kind == CXP_TYPE_CLASS));
    if (!(is_in_place || is_gcc_constant || may_be_old) || !can_be_assigned(scene, variable))
        return NULL;
    Check check = check_new(scene, variable);
    return is_in_place       ? doubt_of_callers_copy(&check)
           : is_gcc_constant ? doubt_of_one_constant(&check)
                             : doubt_of_old_value(&check, said);
}

/* A constant part of a class may be out of date, wherever the other parts are. */
static const char *doubt_of_part(const CxpScene *scene, const CxpVariable *variable, const CxpDescription *said,
                                 const CxpPiece *piece)
{
    uint64_t number = 0;
    if (scene->is_by_gcc || said->location->len == 1 || piece->kind != CXP_PIECE_NUMBER ||
        !cxp_formula_as_constant(piece->formula, &number))
        return NULL;
    g_auto(CxpDescription) alone = *said;
    alone.location =
        cxp_location_new((CxpPiece){.kind = CXP_PIECE_NUMBER, .formula = cxp_formula_copy(piece->formula)});
    return doubt_elsewhere(scene, variable, &alone);
}

void cxp_assignments_check(const CxpScene *scene, const CxpVariable *variable, CxpDescription *said)
{
    CxpLocation *location = said->location;
    bool is_entry = variable->is_parameter && (scene->site->kind == CXP_SITE_ENTRY || cxp_scene_stands_for_call(scene));
    if (!scene->is_optimised || (location->len == 1 && cxp_location_piece(location, 0)->reason) ||
        (is_entry && (!can_be_assigned(scene, variable) || view_vouches(scene, variable, said))))
        return;
    Check check = is_entry ? check_new(scene, variable) : (Check){0};
    const char *of_all = is_entry ? NULL : doubt_elsewhere(scene, variable, said);
    for (guint i = 0; i < location->len; i++) {
        CxpPiece *piece = cxp_location_piece(location, i);
        const char *doubt = piece->reason ? NULL
                            : is_entry    ? doubt_at_entry(&check, piece)
                            : of_all      ? of_all
                                          : doubt_of_part(scene, variable, said, piece);
        if (doubt)
            cxp_piece_lose(piece, doubt);
    }
}
