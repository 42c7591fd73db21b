#include "probe/locate.h"
#include "dwarf/die.h"
#include "dwarf/location_list.h"
#include "dwarf/scope.h"
#include "probe/convention.h"
#include "probe/prologue.h"
#include "probe/stack_frame.h"
#include <dwarf.h>

enum {
    WORD = 8,
    /* Stands for the CFA in a formula, until it is known that the slot holds the variable. */
    CFA_MARK = 2000,
    /* Below the stack pointer of x86-64, this much is safe from signal handlers. */
    RED_ZONE = 128,
    /* Of a larger variable, no more is looked for in a prologue. */
    MAX_TRACED_BYTES = 64,
    MAX_CLASS_VISITS = 256,
};

/* What cxp_formula_registers() gives for the mark. */
#define MARKED CXP_REGISTER_BIT(63)

static const char optimised_out[] = "is optimised out here";

static void lose(CxpPiece *piece, const char *reason)
{
    cxp_formula_free(piece->formula);
    *piece = (CxpPiece){.kind = CXP_PIECE_LOST, .bit_size = piece->bit_size, .reason = reason};
}

/* What the debug info says */

typedef struct Description {
    CxpLocation *location;
    bool is_for_whole_scope; /* one expression, which compilers give without regard to prologues and epilogues */
    bool has_views;
} Description;

static void description_clear(Description *self)
{
    g_clear_pointer(&self->location, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Description, description_clear)

typedef struct TypeFinder {
    CxpDwarf *dwarf;
    CxpUnit *unit;
} TypeFinder;

static bool find_integer_type(void *data, uint64_t die_offset, unsigned *size, bool *is_signed)
{
    const TypeFinder *finder = data;
    Dwarf_Die die;
    if (!cxp_dwarf_die(finder->dwarf, finder->unit, die_offset, &die, NULL))
        return false;
    uint64_t encoding = cxp_die_number(finder->dwarf, &die, DW_AT_encoding, 0);
    *size = (unsigned)cxp_die_number(finder->dwarf, &die, DW_AT_byte_size, 0);
    *is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    return *size && (*is_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
                     encoding == DW_ATE_boolean);
}

static CxpLocation *evaluate(const CxpScene *scene, const Dwarf_Attribute *owner, CxpBytes expression,
                             const CxpFormula *frame_base)
{
    TypeFinder finder = {scene->dwarf, cxp_dwarf_unit_of(scene->dwarf, &(Dwarf_Die){.cu = owner->cu})};
    g_autoptr(CxpFormula) cfa = cxp_formula_new(CXP_OP_REGISTER, CFA_MARK);
    CxpExpressionContext context = {.offset_size = finder.unit->version == 2 ? finder.unit->address_size
                                                                             : finder.unit->offset_size,
                                    .addresses = cxp_unit_addresses(scene->dwarf, finder.unit),
                                    .frame_base = frame_base,
                                    .cfa = cfa,
                                    .entry_registers = scene->site->at_entry ? UINT64_MAX : 0,
                                    .integer_type = find_integer_type,
                                    .data = &finder};
    return cxp_expression_evaluate(expression, &context);
}

static CxpBytes block_of(Dwarf_Attribute *attribute)
{
    Dwarf_Block block;
    return dwarf_formblock(attribute, &block) == 0 ? (CxpBytes){block.data, block.length} : (CxpBytes){0};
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
        return cxp_location_lost(optimised_out);
    return cxp_location_new((CxpPiece){.kind = CXP_PIECE_NUMBER, .formula = cxp_formula_new(CXP_OP_CONSTANT, number)});
}

static GArray *read_list(const CxpScene *scene, Dwarf_Die *die, Dwarf_Attribute *list, GError **error)
{
    Dwarf_Attribute views;
    return cxp_location_list_read(scene->dwarf, list, dwarf_attr(die, DW_AT_GNU_locviews, &views), error);
}

/* An entry means a parameter as it was passed, before the statements that share the address have changed it. */
static CxpBytes choose_expression(const CxpScene *scene, const CxpVariable *variable, const GArray *entries)
{
    const CxpSite *site = scene->site;
    bool is_entry = site->kind == CXP_SITE_ENTRY;
    uint64_t view = site->view != CXP_NO_VIEW ? site->view : is_entry && site->at_entry ? 0 : UINT64_MAX;
    const CxpLocationEntry *entry =
        cxp_location_list_find(entries, site->meant_addr, view, is_entry && variable->is_parameter);
    return entry ? entry->expression : (CxpBytes){0};
}

static bool has_bitfields(CxpDwarf *dwarf, CxpType type, unsigned *visits)
{
    if (type.kind != CXP_TYPE_CLASS || ++*visits > MAX_CLASS_VISITS)
        return false;
    g_autoptr(GArray) members = cxp_type_members(dwarf, &type);
    for (guint i = 0; i < members->len; i++) {
        const CxpMember *member = &g_array_index(members, CxpMember, i);
        if (member->bit_size || (member->kind != CXP_MEMBER_STATIC && has_bitfields(dwarf, member->type, visits)))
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

/* GCC describes a struct with bitfields as it is once cleared, and misses the assignments that follow. */
static void drop_stale_zeros(const CxpScene *scene, Dwarf_Die *variable, CxpLocation *location)
{
    unsigned visits = 0;
    if (location->len == 1 && cxp_location_piece(location, 0)->bit_size == CXP_ALL_BITS)
        return;
    bool is_affected = has_bitfields(scene->dwarf, cxp_type_of(scene->dwarf, variable), &visits);
    for (guint i = 0; i < location->len && is_affected; i++)
        if (is_zero(cxp_location_piece(location, i)))
            lose(cxp_location_piece(location, i), optimised_out);
}

/* Where the pointer to an argument is passed on the stack, Clang gives its place for that of the argument. */
static void add_missing_load(const CxpScene *scene, const CxpVariable *parameter, CxpLocation *location)
{
    CxpPiece *piece = cxp_location_piece(location, 0);
    Dwarf_Die die = parameter->die;
    uint64_t number = 0;
    int64_t offset = 0;
    if (piece->kind != CXP_PIECE_MEMORY || !cxp_formula_as_register(piece->formula, &number, &offset) ||
        number != CFA_MARK || offset < 0 || !scene->follows_c_convention ||
        scene->site->instance->kind == CXP_INSTANCE_INLINED)
        return;
    CxpType type = cxp_type_of(scene->dwarf, &die);
    if (cxp_convention_passes_pointer(scene, &type))
        cxp_formula_load(piece->formula, WORD);
}

static bool describe(const CxpScene *scene, const CxpVariable *variable, Description *description, GError **error)
{
    Dwarf_Die die = variable->die;
    Dwarf_Attribute attribute;
    if (!cxp_die_attr(scene->dwarf, &die, DW_AT_location, &attribute)) {
        description->location = cxp_die_attr(scene->dwarf, &die, DW_AT_const_value, &attribute)
                                    ? constant_of(&attribute)
                                    : cxp_location_lost(optimised_out);
        return true;
    }
    description->is_for_whole_scope = !cxp_attribute_is_list(&attribute);
    description->has_views = dwarf_hasattr(&die, DW_AT_GNU_locviews);
    g_autoptr(GArray) entries = NULL;
    if (!description->is_for_whole_scope && !(entries = read_list(scene, &die, &attribute, error)))
        return false;
    CxpBytes expression = entries ? choose_expression(scene, variable, entries) : block_of(&attribute);
    bool may_need_frame = expression.size && memchr(expression.data, DW_OP_fbreg, expression.size);
    g_autoptr(CxpFormula) frame_base = may_need_frame ? frame_base_of(scene) : NULL;
    description->location = evaluate(scene, &attribute, expression, frame_base);
    if (scene->is_by_gcc)
        drop_stale_zeros(scene, &die, description->location);
    else if (variable->is_parameter)
        add_missing_load(scene, variable, description->location);
    return true;
}

/* Stack slots */

typedef struct Slot {
    int32_t cfa_offset;
    uint8_t size;
    guint steps; /* those of the formula that give its address */
} Slot;

static uint64_t size_of(const CxpScene *scene, const CxpVariable *variable)
{
    Dwarf_Die die = variable->die;
    return cxp_type_of(scene->dwarf, &die).size;
}

/* Whether the piece is at a fixed place on the stack, or reached through one. */
static bool find_any_slot(const CxpPiece *piece, uint64_t variable_size, Slot *slot)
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
    *slot = (Slot){(int32_t)CLAMP(offset, INT32_MIN, INT32_MAX - MAX_TRACED_BYTES),
                   (uint8_t)MIN(size, MAX_TRACED_BYTES), steps};
    return true;
}

/* The same, in the function's own part of the stack. The rest is the caller's. */
static bool find_slot(const CxpPiece *piece, uint64_t variable_size, Slot *slot)
{
    return find_any_slot(piece, variable_size, slot) && slot->cfa_offset < 0;
}

static bool uses_register(const CxpPiece *piece, uint64_t registers)
{
    return piece->formula && (cxp_formula_registers(piece->formula) & registers);
}

static uint64_t frame_registers(const CxpArch *arch)
{
    return CXP_REGISTER_BIT(arch->stack_pointer) | CXP_REGISTER_BIT(arch->frame_pointer);
}

/* Appends the steps of @formula from @first on, with @cfa for its mark. False if it is needed and NULL. */
static bool append_steps(CxpFormula *result, const CxpFormula *formula, guint first, const CxpFormula *cfa)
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

static CxpLocation *replace_marks(const CxpScene *scene, CxpLocation *location)
{
    g_autoptr(CxpFormula) cfa = NULL;
    for (guint i = 0; i < location->len; i++) {
        CxpPiece *piece = cxp_location_piece(location, i);
        if (!uses_register(piece, MARKED))
            continue;
        cfa = cfa ? cfa : cxp_stack_frame_address(scene);
        g_autoptr(CxpFormula) marked = piece->formula;
        piece->formula = g_array_new(false, false, sizeof(CxpStep));
        if (!append_steps(piece->formula, marked, 0, cfa))
            lose(piece, "is on the stack, and the program has no call frame information to find it by");
    }
    return location;
}

/* Parameters at an entry */

static uint64_t incoming_registers(const CxpArch *arch)
{
    uint64_t registers = CXP_REGISTER_BIT(arch->result_address) | UINT64_MAX << arch->register_count;
    for (size_t i = 0; i < arch->argument_count; i++)
        registers |= CXP_REGISTER_BIT(arch->arguments[i]);
    return registers;
}

/* Whether the description is of a place that the parameter gets to only later. */
static bool is_pending(const CxpScene *scene, const Description *description)
{
    for (guint i = 0; i < description->location->len; i++) {
        const CxpPiece *piece = cxp_location_piece(description->location, i);
        Slot slot;
        if (find_slot(piece, 0, &slot) ||
            (description->is_for_whole_scope && uses_register(piece, ~incoming_registers(scene->arch))))
            return true;
    }
    return false;
}

static bool is_complete(const CxpLocation *location, uint64_t size)
{
    uint64_t bits = 0;
    for (guint i = 0; i < location->len; i++) {
        const CxpPiece *piece = cxp_location_piece(location, i);
        if (piece->kind == CXP_PIECE_LOST || piece->kind == CXP_PIECE_UNREADABLE)
            return false;
        bits += piece->bit_size;
    }
    return bits / 8 >= size;
}

/* The location at the entry of what the prologue puts into the slot of @location. NULL if that cannot be told. */
static CxpLocation *trace_back(const CxpScene *scene, const CxpLocation *location, uint64_t size)
{
    const CxpPiece *piece = cxp_location_piece(location, 0);
    Slot slot;
    if (location->len > 1 || !find_any_slot(piece, size, &slot) || !slot.size)
        return NULL;
    if (piece->formula->len > slot.steps) {
        CxpPiece origin = cxp_prologue_origin(scene, slot.cfa_offset, slot.size);
        if (!origin.formula)
            return NULL;
        append_steps(origin.formula, piece->formula, slot.steps + (origin.kind == CXP_PIECE_NUMBER), NULL);
        return cxp_location_new((CxpPiece){.kind = piece->kind, .formula = origin.formula});
    }
    g_autoptr(CxpLocation) traced = cxp_location_begin();
    for (int done = 0; done < slot.size; done += WORD) {
        CxpPiece origin = cxp_prologue_origin(scene, slot.cfa_offset + done, (uint8_t)MIN(slot.size - done, WORD));
        g_array_append_val(traced, origin);
    }
    return is_complete(traced, size) ? g_steal_pointer(&traced) : NULL;
}

static bool start_alike(const CxpLocation *location, const CxpLocation *other)
{
    const CxpPiece *a = cxp_location_piece(location, 0), *b = cxp_location_piece(other, 0);
    return a->kind == b->kind && cxp_formula_equal(a->formula, b->formula);
}

/* The general register that is all of the first piece, if there is one. */
static bool starts_in_register(const CxpScene *scene, const CxpLocation *location)
{
    const CxpPiece *piece = cxp_location_piece(location, 0);
    return piece->kind == CXP_PIECE_NUMBER && piece->formula->len == 1 &&
           uses_register(piece, cxp_scene_general_registers(scene));
}

/* GCC renames a function whose parameters it changes. LLVM does not, but changes only those that have no callers
 * elsewhere. An attribute such as ms_abi shows in where the other parameters are. */
static bool convention_holds(const CxpScene *scene)
{
    for (guint i = 0; i < scene->passed->len; i++) {
        g_auto(Description) said = {0};
        if (describe(scene, cxp_scene_variable(scene, i), &said, NULL) && !is_pending(scene, &said) &&
            starts_in_register(scene, said.location) && !start_alike(said.location, scene->passed->pdata[i]))
            return false;
    }
    return scene->is_by_gcc || !scene->is_optimised || cxp_scene_is_exported(scene);
}

/* Borrowed. NULL if the convention does not tell. */
static CxpLocation *as_passed(CxpScene *scene, const CxpVariable *parameter)
{
    if (!scene->follows_c_convention || scene->site->instance->kind != CXP_INSTANCE_BODY)
        return NULL;
    if (!scene->passed) {
        scene->passed = cxp_convention_parameters(scene);
        scene->passed_is_certain = convention_holds(scene);
    }
    for (guint i = 0; i < scene->passed->len; i++)
        if (cxp_scene_variable(scene, i) == parameter)
            return scene->passed->pdata[i];
    return NULL;
}

/* Without views, the description at an entry is of the state after any statements that need no code. */
static CxpLocation *undo_first_statements(CxpScene *scene, const CxpVariable *parameter, CxpLocation *said)
{
    const CxpPiece *piece = cxp_location_piece(said, 0);
    if (said->len > 1 || piece->kind != CXP_PIECE_NUMBER || (starts_in_register(scene, said) && scene->is_by_gcc))
        return g_array_ref(said);
    CxpLocation *passed = as_passed(scene, parameter);
    if (!passed || !starts_in_register(scene, passed) || start_alike(said, passed) || !cxp_scene_is_exported(scene))
        return g_array_ref(said);
    /* A caller that knows a parameter to be unused passes anything. */
    if (cxp_formula_registers(piece->formula) == cxp_formula_registers(cxp_location_piece(passed, 0)->formula))
        return g_array_ref(passed);
    return cxp_location_lost("has already been given another value by the function's first instruction");
}

/* LLVM passes anything for a parameter that the function has no use for. */
static bool is_really_passed(const CxpScene *scene, const CxpLocation *passed)
{
    uint64_t registers = cxp_location_registers(passed) & cxp_scene_general_registers(scene);
    return scene->is_by_gcc || !scene->is_optimised ||
           (!(registers & CXP_REGISTER_BIT(scene->arch->stack_pointer)) &&
            cxp_scene_registers_read(scene, scene->site->meant_addr, registers) == registers);
}

/* Under ms_abi, which GCC does not record, the prologue stores four registers in room that the caller has left. */
static bool is_stored_for_caller(CxpScene *scene, const CxpVariable *parameter, const CxpLocation *said)
{
    Slot slot;
    if (scene->is_optimised || !find_any_slot(cxp_location_piece(said, 0), 0, &slot) || slot.cfa_offset >= 4 * WORD)
        return false;
    const CxpLocation *passed = as_passed(scene, parameter);
    return passed && !(cxp_location_registers(passed) & CXP_REGISTER_BIT(scene->arch->stack_pointer));
}

static CxpLocation *locate_at_entry(CxpScene *scene, const CxpVariable *parameter, const Description *said)
{
    static const char not_in_place[] = "has yet to be put in its place at the entry. Probe a line of the function";
    uint64_t size = size_of(scene, parameter);
    bool pending = is_pending(scene, said);
    if (!pending && is_stored_for_caller(scene, parameter, said->location)) {
        g_autoptr(CxpLocation) traced = trace_back(scene, said->location, size);
        return traced && starts_in_register(scene, traced) ? g_steal_pointer(&traced) : cxp_location_lost(not_in_place);
    }
    if (!pending && is_complete(said->location, size))
        return said->has_views || said->is_for_whole_scope ? g_array_ref(said->location)
                                                           : undo_first_statements(scene, parameter, said->location);
    /* Optimised code may first store something else than what was passed. */
    g_autoptr(CxpLocation) traced = pending ? trace_back(scene, said->location, size) : NULL;
    if (traced && !scene->is_optimised)
        return g_steal_pointer(&traced);
    CxpLocation *passed = as_passed(scene, parameter);
    if (passed && (pending || is_really_passed(scene, passed)) &&
        (scene->passed_is_certain || (traced && start_alike(traced, passed))))
        return g_array_ref(passed);
    return pending ? cxp_location_lost(not_in_place) : g_array_ref(said->location);
}

/* Variables elsewhere */

static const char *doubt_at_exit(const CxpScene *scene, const CxpVariable *variable, const CxpPiece *piece)
{
    static const char gone[] = "is in a stack frame that is gone at the return. Probe the line that returns";
    Slot slot;
    if (scene->site->kind == CXP_SITE_URETPROBE)
        return "is gone by the time that the kernel's return probe fires";
    /* A tail call puts its own arguments where the function's were. */
    if (scene->site->kind == CXP_SITE_TAIL_CALL && piece->kind == CXP_PIECE_MEMORY && uses_register(piece, MARKED))
        return gone;
    if (!find_slot(piece, 0, &slot))
        return uses_register(piece, frame_registers(scene->arch)) ? gone : NULL;
    bool is_untouched = variable->is_parameter && !scene->is_optimised &&
                        scene->arch->link_register == CXP_NO_REGISTER &&
                        slot.cfa_offset >= -RED_ZONE - scene->arch->entry_cfa_offset;
    return is_untouched ? NULL : gone;
}

static const char *doubt_for_whole_scope(const CxpScene *scene, const CxpVariable *variable, const CxpPiece *piece)
{
    static const char not_stored[] = "may not have been stored yet. Probe a later line";
    if (cxp_scene_precedes(scene, variable))
        return "has no value yet. Probe a line after its declaration";
    /* Clang gives the register that the address of a parameter came in, and then goes on to use that register. */
    if (!scene->is_optimised && uses_register(piece, scene->arch->changed_by_a_call & ~MARKED))
        return "was in a register that may have been used since the entry";
    Slot slot;
    if (!find_slot(piece, size_of(scene, variable), &slot) || !(variable->is_parameter || scene->is_optimised))
        return NULL;
    CxpSlotState state = cxp_prologue_slot_state(scene, slot.cfa_offset, slot.size);
    bool is_moved_entry = scene->site->kind == CXP_SITE_ENTRY && scene->site->instance->kind != CXP_INSTANCE_INLINED;
    bool needs_proof = variable->is_parameter && (scene->is_optimised || is_moved_entry);
    return state == CXP_SLOT_EMPTY || (needs_proof && state != CXP_SLOT_FILLED) ? not_stored : NULL;
}

static void drop_doubtful_pieces(const CxpScene *scene, const CxpVariable *variable, const Description *said)
{
    for (guint i = 0; i < said->location->len; i++) {
        CxpPiece *piece = cxp_location_piece(said->location, i);
        if (!uses_register(piece, UINT64_MAX))
            continue;
        const char *doubt = cxp_scene_is_exit(scene) ? doubt_at_exit(scene, variable, piece) : NULL;
        if (!doubt && said->is_for_whole_scope)
            doubt = doubt_for_whole_scope(scene, variable, piece);
        if (doubt)
            lose(piece, doubt);
    }
}

/* Optimised, a later line may start at the entry too, and parameters may have been assigned to before it. */
static bool stands_for_call(const CxpScene *scene)
{
    const CxpSite *site = scene->site;
    if (!site->at_entry || site->instance->kind == CXP_INSTANCE_INLINED || cxp_scene_is_exit(scene))
        return false;
    return site->kind != CXP_SITE_LINE || !scene->is_optimised ||
           site->position.line <= site->instance->function->declared.line;
}

CxpLocation *cxp_locate(CxpScene *scene, const CxpVariable *variable, GError **error)
{
    g_auto(Description) said = {0};
    if (!describe(scene, variable, &said, error))
        return NULL;
    if (variable->is_parameter && stands_for_call(scene))
        return replace_marks(scene, locate_at_entry(scene, variable, &said));
    drop_doubtful_pieces(scene, variable, &said);
    return replace_marks(scene, g_steal_pointer(&said.location));
}

CxpLocation *cxp_locate_target(const CxpScene *scene, const CxpVariable *variable, GError **error)
{
    g_auto(Description) said = {0};
    if (!describe(scene, variable, &said, error))
        return NULL;
    /* Since the pointer is gone, nothing has made the compiler keep the slot up to date. */
    for (guint i = 0; i < said.location->len && said.is_for_whole_scope; i++)
        if (uses_register(cxp_location_piece(said.location, i), UINT64_MAX))
            lose(cxp_location_piece(said.location, i), optimised_out);
    return replace_marks(scene, g_steal_pointer(&said.location));
}

uint64_t cxp_locate_end_of_prologue(const CxpScene *scene)
{
    uint64_t end = 0;
    for (guint i = 0; i < scene->variables->len && cxp_scene_variable(scene, i)->is_parameter; i++) {
        const CxpVariable *parameter = cxp_scene_variable(scene, i);
        g_auto(Description) said = {0};
        Slot slot;
        if (describe(scene, parameter, &said, NULL) &&
            find_slot(cxp_location_piece(said.location, 0), size_of(scene, parameter), &slot))
            end = MAX(end, cxp_prologue_filled_at(scene, slot.cfa_offset, slot.size));
    }
    return end;
}

GArray *cxp_locate_ranges(const CxpScene *scene, const CxpVariable *variable, GError **error)
{
    Dwarf_Die die = variable->die, scope = scene->function;
    Dwarf_Attribute attribute;
    if (!dwarf_attr(&die, DW_AT_location, &attribute) || !cxp_attribute_is_list(&attribute)) {
        bool has_value = cxp_die_attr(scene->dwarf, &die, DW_AT_location, &attribute) ||
                         cxp_die_attr(scene->dwarf, &die, DW_AT_const_value, &attribute);
        if (die.cu == scope.cu)
            cxp_scope_parent_within(scene->dwarf, &scene->function, &die, &scope);
        return has_value ? cxp_die_ranges(&scope) : g_array_new(false, false, sizeof(CxpRange));
    }
    g_autoptr(GArray) entries = read_list(scene, &die, &attribute, error);
    GArray *ranges = entries ? g_array_new(false, false, sizeof(CxpRange)) : NULL;
    for (guint i = 0; entries && i < entries->len; i++) {
        const CxpLocationEntry *entry = &g_array_index(entries, CxpLocationEntry, i);
        bool needs_entry_value = entry->expression.size && (*entry->expression.data == DW_OP_entry_value ||
                                                            *entry->expression.data == DW_OP_GNU_entry_value);
        if (entry->range.start < entry->range.end && !needs_entry_value)
            g_array_append_val(ranges, entry->range);
    }
    return ranges;
}
