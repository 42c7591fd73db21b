#include "value/description.h"
#include "dwarf/die.h"
#include "dwarf/location_list.h"
#include "value/convention.h"
#include "value/stack_frame.h"
#include <dwarf.h>

enum {
    CFA_MARK = 2000,
    MAX_CLASS_VISITS = 256,
    MAX_LOOK_BACK = 16,
};

/* Expressions */

typedef struct TypeFinder {
    CxpDwarf *dwarf;
    CxpUnit *unit;
} TypeFinder;

static bool find_integer_type(void *data, uint64_t die_offset, unsigned *bit_size, bool *is_signed)
{
    const TypeFinder *finder = data;
    Dwarf_Die die;
    if (!cxp_dwarf_die(finder->dwarf, finder->unit, die_offset, &die, NULL))
        return false;
    uint64_t encoding = cxp_die_number(finder->dwarf, &die, DW_AT_encoding, 0);
    *bit_size = (unsigned)cxp_die_number(finder->dwarf, &die, DW_AT_byte_size, 0) * 8;
    /* LLVM gives the exact width only in a name such as DW_ATE_signed_1. */
    const char *name = cxp_die_name(finder->dwarf, &die);
    if (name && g_str_has_prefix(name, "DW_ATE_"))
        *bit_size = (unsigned)g_ascii_strtoull(strrchr(name, '_') + 1, NULL, 10);
    *is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    return *bit_size && (*is_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
                         encoding == DW_ATE_boolean);
}

static CxpBytes block_of(Dwarf_Attribute *attribute)
{
    Dwarf_Block block;
    return dwarf_formblock(attribute, &block) == 0 ? (CxpBytes){block.data, block.length} : (CxpBytes){0};
}

static uint64_t slot_registers(const CxpScene *scene)
{
    Dwarf_Die host = scene->host;
    Dwarf_Attribute attribute;
    CxpBytes base = dwarf_attr(&host, DW_AT_frame_base, &attribute) ? block_of(&attribute) : (CxpBytes){0};
    bool has_frame_pointer = base.size == 1 && base.data[0] == DW_OP_reg0 + scene->arch->frame_pointer;
    return CXP_REGISTER_BIT(scene->arch->stack_pointer) |
           (has_frame_pointer ? CXP_REGISTER_BIT(scene->arch->frame_pointer) : 0);
}

static CxpLocation *evaluate(const CxpScene *scene, const Dwarf_Attribute *owner, CxpBytes expression,
                             const CxpFormula *frame_base)
{
    TypeFinder finder = {scene->dwarf, cxp_dwarf_unit_of(scene->dwarf, &(Dwarf_Die){.cu = owner->cu})};
    g_autoptr(CxpFormula) cfa = cxp_formula_new(CXP_OP_REGISTER, CFA_MARK);
    CxpExpressionContext context = {.offset_size = finder.unit->version == 2 ? finder.unit->address_size
                                                                             : finder.unit->offset_size,
                                    .addresses = cxp_unit_addresses(finder.unit),
                                    .frame_base = frame_base,
                                    .cfa = cfa,
                                    .entry_registers = scene->site->at_entry ? UINT64_MAX : 0,
                                    .slot_registers = scene->is_by_gcc ? 0 : slot_registers(scene),
                                    .integer_type = find_integer_type,
                                    .data = &finder};
    return cxp_expression_evaluate(expression, &context);
}

static CxpFormula *frame_base_of(const CxpScene *scene)
{
    Dwarf_Die host = scene->host;
    Dwarf_Attribute attribute;
    if (!dwarf_attr(&host, DW_AT_frame_base, &attribute))
        return NULL;
    g_autoptr(CxpLocation) location = evaluate(scene, &attribute, block_of(&attribute), NULL);
    const CxpFormula *base = cxp_location_piece(location, 0)->formula;
    uint64_t number = 0;
    int64_t offset = 0, depth = 0;
    if (!base || !cxp_formula_as_register(base, &number, &offset))
        return NULL;
    if (number != CFA_MARK && cxp_stack_frame_depth(scene, number, &depth))
        return cxp_formula_offset(cxp_formula_new(CXP_OP_REGISTER, CFA_MARK), (uint64_t)offset - (uint64_t)depth);
    return number == CFA_MARK || !(scene->site->at_entry || cxp_scene_is_exit(scene)) ? cxp_formula_copy(base) : NULL;
}

static CxpLocation *constant_of(Dwarf_Attribute *attribute)
{
    uint64_t number = 0;
    const char *text = dwarf_formstring(attribute);
    CxpBytes bytes = text ? (CxpBytes){(const uint8_t *)text, strlen(text) + 1} : block_of(attribute);
    if (bytes.size)
        return cxp_location_new((CxpPiece){.kind = CXP_PIECE_BYTES, .bytes = bytes});
    if (!cxp_attribute_constant(attribute, &number))
        return cxp_location_lost(CXP_OPTIMISED_OUT);
    return cxp_location_new((CxpPiece){.kind = CXP_PIECE_NUMBER, .formula = cxp_formula_new(CXP_OP_CONSTANT, number)});
}

GArray *cxp_description_list(const CxpScene *scene, Dwarf_Die *die, Dwarf_Attribute *list, GError **error)
{
    Dwarf_Attribute views;
    return cxp_location_list_read(scene->dwarf, list, dwarf_attr(die, DW_AT_GNU_locviews, &views), error);
}

/* An entry means a parameter as it was passed, before the statements that share the address have changed it. */
static const CxpLocationEntry *choose_entry(const CxpScene *scene, const CxpVariable *variable, const GArray *entries,
                                            uint64_t *views_late)
{
    Dwarf_Die die = variable->die;
    bool has_views = dwarf_hasattr(&die, DW_AT_GNU_locviews);
    const CxpSite *site = scene->site;
    bool is_entry = site->kind == CXP_SITE_ENTRY;
    uint64_t view = site->view != CXP_NO_VIEW ? site->view : is_entry && site->at_entry ? 0 : UINT64_MAX;
    const CxpLocationEntry *entry =
        cxp_location_list_find(entries, site->meant_addr, view, is_entry && variable->is_parameter);
    if (entry && has_views && view != UINT64_MAX)
        *views_late = entry->range.start == site->meant_addr && entry->start_view > view ? entry->start_view - view : 0;
    return entry;
}

/* Mistakes */

/* Whether it has what keeps GCC from taking it apart into scalars: a bitfield, a union or an array. */
static bool is_kept_whole(CxpDwarf *dwarf, CxpType type, unsigned *visits)
{
    if (type.kind != CXP_TYPE_CLASS || ++*visits > MAX_CLASS_VISITS)
        return type.kind == CXP_TYPE_ARRAY;
    if (dwarf_tag(&type.die) == DW_TAG_union_type)
        return true;
    g_autoptr(GArray) members = cxp_type_members(dwarf, &type);
    for (guint i = 0; i < members->len; i++) {
        const CxpMember *member = &g_array_index(members, CxpMember, i);
        if (member->bit_size || (member->kind != CXP_MEMBER_STATIC && is_kept_whole(dwarf, member->type, visits)))
            return true;
    }
    return false;
}

static bool is_zero(const CxpPiece *piece)
{
    uint64_t number = 0;
    for (size_t i = 0; i < piece->bytes.size; i++)
        number |= piece->bytes.data[i];
    bool is_constant =
        piece->kind == CXP_PIECE_BYTES || (piece->formula && cxp_formula_as_constant(piece->formula, &number));
    return is_constant && number == 0;
}

/* GCC describes such a struct as it is once cleared, and misses the assignments that follow. */
static void drop_stale_zeros(const CxpScene *scene, Dwarf_Die *variable, CxpLocation *location)
{
    unsigned visits = 0;
    if (location->len == 1 && cxp_location_piece(location, 0)->bit_size == CXP_ALL_BITS)
        return;
    bool is_affected = is_kept_whole(scene->dwarf, cxp_type_of(scene->dwarf, variable), &visits);
    for (guint i = 0; i < location->len && is_affected; i++)
        if (is_zero(cxp_location_piece(location, i)))
            cxp_piece_lose(cxp_location_piece(location, i), CXP_OPTIMISED_OUT);
}

/* GCC can delete the move of a call's result into a register, and still give that register to the local that the call
 * initialises. */
static void drop_deleted_copy(const CxpScene *scene, const CxpVariable *local, const CxpDescription *said)
{
    CxpPiece *piece = cxp_location_piece(said->location, 0);
    uint64_t kept = cxp_scene_general_registers(scene) & ~scene->arch->changed_by_a_call;
    if (local->is_parameter || piece->kind != CXP_PIECE_NUMBER || piece->bit_size != CXP_ALL_BITS ||
        piece->formula->len != 1 || !cxp_piece_uses(piece, kept))
        return;
    const CxpFlow *flow = cxp_scene_flow(scene);
    uint32_t index = cxp_flow_at(flow, said->range.start);
    for (unsigned count = 0; --index < flow->count && flow->instructions[index].control == CXP_CONTROL_NEXT; count++)
        if (count == MAX_LOOK_BACK || cxp_piece_uses(piece, cxp_flow_effects(flow, index).changed_registers))
            return;
    Dwarf_Die die = local->die, call;
    if (index >= flow->count || flow->instructions[index].control != CXP_CONTROL_CALL ||
        said->first_addr <= flow->instructions[index].addr ||
        cxp_scene_inlined_call(scene, flow->instructions[index].addr, &call))
        return;
    CxpPosition called = cxp_scene_position(scene, flow->instructions[index].addr);
    CxpPosition declared = cxp_lines_declared_at(cxp_program_lines(scene->program), &die);
    if (called.file == declared.file && called.line == declared.line && called.column > declared.column)
        cxp_piece_lose(piece, CXP_OPTIMISED_OUT);
}

/* Where the pointer to an argument is passed on the stack, Clang gives its place for that of the argument. */
static void add_missing_load(const CxpScene *scene, const CxpVariable *parameter, CxpLocation *location)
{
    CxpPiece *piece = cxp_location_piece(location, 0);
    uint64_t number = 0;
    int64_t offset = 0;
    if (piece->kind != CXP_PIECE_MEMORY || !cxp_formula_as_register(piece->formula, &number, &offset) ||
        number != CFA_MARK || offset < 0 || scene->site->instance->kind == CXP_INSTANCE_INLINED)
        return;
    CxpType type = cxp_scene_type(scene, parameter);
    if (cxp_convention_passes_pointer(scene, &type))
        cxp_formula_load(piece->formula, CXP_WORD_BYTES);
    else if (scene->convention == CXP_CONVENTION_OTHER && type.size > CXP_WORD_BYTES)
        cxp_piece_lose(piece, "is passed by a calling convention that may have put either it or its address there. "
                              "Probe a later line");
}

/* Where members were shifted into one number, Clang can forget the shift, and give its low bits for each of them. */
static void drop_unshifted_pieces(CxpLocation *location)
{
    uint64_t doubtful = 0;
    for (guint i = 1; i < location->len; i++) {
        const CxpPiece *before = cxp_location_piece(location, i - 1), *piece = cxp_location_piece(location, i);
        if (before->kind == CXP_PIECE_NUMBER && piece->kind == CXP_PIECE_NUMBER &&
            before->bit_size != piece->bit_size && !cxp_formula_uses(piece->formula, CXP_OP_SHIFT_RIGHT) &&
            !cxp_formula_uses(piece->formula, CXP_OP_LOAD) && !piece->bit_offset)
            doubtful |= cxp_formula_registers(before->formula) & cxp_formula_registers(piece->formula);
    }
    for (guint i = 0; i < location->len; i++)
        if (cxp_piece_uses(cxp_location_piece(location, i), doubtful))
            cxp_piece_lose(cxp_location_piece(location, i), CXP_OPTIMISED_OUT);
}

/* Clang gives the variable that a function returns the place of a flag, which says whether to destroy it. */
static void drop_result_flag(const CxpScene *scene, const CxpVariable *local, CxpLocation *location)
{
    CxpPiece *piece = cxp_location_piece(location, 0);
    if (piece->bit_size != CXP_ALL_BITS || !piece->formula)
        return;
    Dwarf_Die function = scene->function;
    CxpType type = cxp_scene_type(scene, local);
    if (type.die.addr == cxp_type_of(scene->dwarf, &function).die.addr && cxp_convention_is_trivial_abi(scene, &type))
        cxp_piece_lose(piece, CXP_OPTIMISED_OUT);
}

static void mend(const CxpScene *scene, const CxpVariable *variable, CxpLocation *location)
{
    Dwarf_Die die = variable->die;
    if (scene->is_by_gcc) {
        drop_stale_zeros(scene, &die, location);
        return;
    }
    drop_unshifted_pieces(location);
    (variable->is_parameter ? add_missing_load : drop_result_flag)(scene, variable, location);
}

bool cxp_describe(const CxpScene *scene, const CxpVariable *variable, CxpDescription *description, GError **error)
{
    Dwarf_Die die = variable->die;
    Dwarf_Attribute attribute;
    *description = (CxpDescription){.views_late = UINT64_MAX, .first_addr = scene->site->instance->entry};
    if (variable->is_described_twice) {
        description->location = cxp_location_lost("has two descriptions in the debug info, which may differ");
        return true;
    }
    if (!cxp_die_attr(scene->dwarf, &die, DW_AT_location, &attribute)) {
        description->is_one_constant = cxp_die_attr(scene->dwarf, &die, DW_AT_const_value, &attribute);
        description->location =
            description->is_one_constant ? constant_of(&attribute) : cxp_location_lost(CXP_OPTIMISED_OUT);
        return true;
    }
    description->is_for_whole_scope = !cxp_attribute_is_list(&attribute);
    g_autoptr(GArray) entries = NULL;
    if (!description->is_for_whole_scope && !(entries = cxp_description_list(scene, &die, &attribute, error)))
        return false;
    const CxpLocationEntry *entry = entries ? choose_entry(scene, variable, entries, &description->views_late) : NULL;
    CxpBytes expression = entry ? entry->expression : entries ? (CxpBytes){0} : block_of(&attribute);
    bool may_need_frame = expression.size && memchr(expression.data, DW_OP_fbreg, expression.size);
    g_autoptr(CxpFormula) frame_base = may_need_frame ? frame_base_of(scene) : NULL;
    description->location = evaluate(scene, &attribute, expression, frame_base);
    description->range = entry ? entry->range : (CxpRange){0};
    const CxpLocationEntry *first = entry ? &g_array_index(entries, CxpLocationEntry, 0) : NULL;
    description->first_addr = first ? first->range.start : description->first_addr;
    if (scene->is_by_gcc && entry)
        drop_deleted_copy(scene, variable, description);
    mend(scene, variable, description->location);
    return true;
}

void cxp_description_clear(CxpDescription *self)
{
    g_clear_pointer(&self->location, g_array_unref);
}

/* Stack slots */

bool cxp_piece_any_slot(const CxpPiece *piece, uint64_t variable_size, CxpSlot *slot)
{
    const CxpFormula *formula = piece->formula;
    if (!formula || formula->len < 1 || cxp_formula_step(formula, 0).operation != CXP_OP_REGISTER ||
        cxp_formula_step(formula, 0).number != CFA_MARK)
        return false;
    bool has_offset = formula->len > 1 && cxp_formula_step(formula, 1).operation == CXP_OP_OFFSET;
    int64_t offset = has_offset ? (int64_t)cxp_formula_step(formula, 1).number : 0;
    guint steps = 1 + has_offset;
    uint64_t size = piece->bit_size == CXP_ALL_BITS ? variable_size : piece->bit_size / 8;
    if (formula->len > steps && cxp_formula_step(formula, steps).operation == CXP_OP_LOAD)
        size = cxp_formula_step(formula, steps).number;
    else if (formula->len > steps || piece->kind != CXP_PIECE_MEMORY)
        return false;
    *slot = (CxpSlot){(int32_t)CLAMP(offset, INT32_MIN, INT32_MAX - CXP_MAX_TRACED_BYTES),
                      (uint8_t)MIN(size, CXP_MAX_TRACED_BYTES), steps};
    return true;
}

bool cxp_piece_own_slot(const CxpPiece *piece, uint64_t variable_size, CxpSlot *slot)
{
    return cxp_piece_any_slot(piece, variable_size, slot) && slot->cfa_offset < 0;
}

bool cxp_append_marked_steps(CxpFormula *result, const CxpFormula *formula, guint first, const CxpFormula *cfa)
{
    for (guint i = first; i < formula->len; i++) {
        CxpStep step = cxp_formula_step(formula, i);
        if (step.operation == CXP_OP_OFFSET)
            cxp_formula_offset(result, step.number);
        else if (step.operation != CXP_OP_REGISTER || step.number != CFA_MARK)
            g_array_append_val(result, step);
        else if (cfa)
            g_array_append_vals(result, cfa->data, cfa->len);
        else
            return false;
    }
    return true;
}

CxpLocation *cxp_replace_marks(const CxpScene *scene, CxpLocation *location)
{
    g_autoptr(CxpFormula) cfa = NULL;
    for (guint i = 0; i < location->len; i++) {
        CxpPiece *piece = cxp_location_piece(location, i);
        if (!cxp_piece_uses(piece, CXP_MARKED))
            continue;
        cfa = cfa ? cfa : cxp_stack_frame_address(scene);
        g_autoptr(CxpFormula) marked = piece->formula;
        piece->formula = g_array_new(false, false, sizeof(CxpStep));
        if (!cxp_append_marked_steps(piece->formula, marked, 0, cfa))
            cxp_piece_lose(piece, "is on the stack, and the program has no call frame information to find it by");
    }
    return location;
}
