#include "value/parameters.h"
#include "value/assignments.h"
#include "value/convention.h"
#include "value/prologue.h"
#include "value/stack_frame.h"
#include <elf.h>

/* What the debug info and the prologue show */

static uint64_t incoming_registers(const CxpArch *arch)
{
    uint64_t registers = CXP_REGISTER_BIT(arch->result_address) | UINT64_MAX << arch->register_count;
    for (size_t i = 0; i < arch->argument_count; i++)
        registers |= CXP_REGISTER_BIT(arch->arguments[i]);
    return registers;
}

/* Whether the description is of a place that the parameter gets to only later. */
static bool is_pending(const CxpScene *scene, const CxpDescription *description)
{
    for (guint i = 0; i < description->location->len; i++) {
        const CxpPiece *piece = cxp_location_piece(description->location, i);
        CxpSlot slot;
        if (cxp_piece_own_slot(piece, 0, &slot) ||
            (description->is_for_whole_scope && cxp_piece_uses(piece, ~incoming_registers(scene->arch))))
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
    CxpSlot slot;
    if (location->len > 1 || !cxp_piece_any_slot(piece, size, &slot) || !slot.size)
        return NULL;
    if (piece->formula->len > slot.steps) {
        CxpPiece origin = cxp_prologue_origin(scene, slot.cfa_offset, slot.size);
        if (!origin.formula)
            return NULL;
        cxp_append_marked_steps(origin.formula, piece->formula, slot.steps + (origin.kind == CXP_PIECE_NUMBER), NULL);
        return cxp_location_new((CxpPiece){.kind = piece->kind, .formula = origin.formula});
    }
    g_autoptr(CxpLocation) traced = cxp_location_begin();
    for (int done = 0; done < slot.size; done += CXP_WORD_BYTES) {
        CxpPiece origin =
            cxp_prologue_origin(scene, slot.cfa_offset + done, (uint8_t)MIN(slot.size - done, CXP_WORD_BYTES));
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
           cxp_piece_uses(piece, cxp_scene_general_registers(scene));
}

/* Which convention it is */

/* Whether the parameter at @index is seen not to arrive at @passed. */
static bool is_elsewhere(const CxpScene *scene, guint index, const CxpLocation *passed)
{
    const CxpVariable *parameter = cxp_scene_variable(scene, index);
    uint64_t stack = CXP_REGISTER_BIT(scene->arch->stack_pointer);
    g_auto(CxpDescription) said = {0};
    CxpSlot slot;
    if (!cxp_describe(scene, parameter, &said, NULL))
        return false;
    /* Under ms_abi, the prologue stores four registers in room that the caller has left. */
    if (cxp_piece_any_slot(cxp_location_piece(said.location, 0), 0, &slot) && slot.cfa_offset >= 0)
        return scene->convention != CXP_CONVENTION_MICROSOFT && (cxp_location_registers(passed) & ~stack);
    g_autoptr(CxpLocation) seen = !is_pending(scene, &said) ? g_array_ref(said.location)
                                  : scene->is_optimised
                                      ? NULL
                                      : trace_back(scene, said.location, cxp_scene_type(scene, parameter).size);
    const CxpPiece *piece = seen ? cxp_location_piece(seen, 0) : NULL;
    return piece && cxp_piece_uses(piece, cxp_scene_general_registers(scene) & ~stack) && piece->formula->len == 1 &&
           !start_alike(seen, passed);
}

static bool all_are_as_passed(const CxpScene *scene, const GPtrArray *passed)
{
    for (guint i = 0; i < passed->len; i++)
        if (is_elsewhere(scene, i, passed->pdata[i]))
            return false;
    return true;
}

/* Whether the code takes something from the register in which ms_abi passes the address of a result, though no
 * parameter is there. */
static bool takes_microsoft_result(const CxpScene *scene, const GPtrArray *passed)
{
    uint64_t first = CXP_REGISTER_BIT(CXP_FIRST_MICROSOFT_ARGUMENT), taken = 0;
    if (!cxp_prologue_takes(scene, first))
        return false;
    for (guint i = 0; i < passed->len; i++)
        taken |= cxp_location_registers(passed->pdata[i]);
    for (guint i = 0; i < scene->variables->len && cxp_scene_variable(scene, i)->is_parameter; i++) {
        g_auto(CxpDescription) said = {0};
        if (cxp_describe(scene, cxp_scene_variable(scene, i), &said, NULL))
            taken |= cxp_location_registers(said.location);
    }
    return !(taken & first);
}

/* @scene is at the entry, and changes. */
static CxpConvention convention_shown(CxpScene *scene)
{
    bool is_clone = scene->site->instance->kind == CXP_INSTANCE_CLONE;
    g_autoptr(GPtrArray) passed = is_clone ? g_ptr_array_new() : cxp_convention_parameters(scene);
    bool saves_arguments = cxp_stack_frame_saves_arguments(scene);
    if (!saves_arguments && (cxp_prologue_takes(scene, CXP_REGISTER_BIT(scene->arch->arguments[0])) ||
                             (all_are_as_passed(scene, passed) && !takes_microsoft_result(scene, passed))))
        return CXP_CONVENTION_C;
    if (is_clone)
        return CXP_CONVENTION_OTHER;
    scene->convention = CXP_CONVENTION_MICROSOFT;
    g_autoptr(GPtrArray) other = cxp_convention_parameters(scene);
    return all_are_as_passed(scene, other) ? CXP_CONVENTION_MICROSOFT
           : saves_arguments               ? CXP_CONVENTION_OTHER
                                           : CXP_CONVENTION_C;
}

void cxp_parameters_settle_convention(CxpScene *scene)
{
    if (scene->is_convention_settled || !scene->is_by_gcc || scene->convention != CXP_CONVENTION_C ||
        scene->arch->machine != EM_X86_64)
        return;
    CxpSite entry;
    CxpScene at_entry = cxp_scene_at_entry(scene, &entry);
    scene->convention = convention_shown(&at_entry);
    scene->is_convention_settled = true;
}

/* One parameter */

/* Borrowed. NULL if the convention does not tell. GCC renames a function whose parameters it changes. LLVM does not,
 * but changes only those that have no callers elsewhere. */
static CxpLocation *as_passed(CxpScene *scene, const CxpVariable *parameter)
{
    if (scene->site->instance->kind != CXP_INSTANCE_BODY)
        return NULL;
    cxp_parameters_settle_convention(scene);
    if (!scene->passed) {
        scene->passed = cxp_convention_parameters(scene);
        scene->passed_is_certain = all_are_as_passed(scene, scene->passed) &&
                                   (scene->is_by_gcc || !scene->is_optimised || cxp_scene_is_exported(scene));
    }
    for (guint i = 0; i < scene->passed->len; i++)
        if (cxp_scene_variable(scene, i) == parameter)
            return scene->passed->pdata[i];
    return NULL;
}

/* Without views, the description at an entry is of the state after any statements that need no code. */
static void undo_first_statements(CxpScene *scene, const CxpVariable *parameter, CxpDescription *said)
{
    CxpPiece *piece = cxp_location_piece(said->location, 0);
    if (!said->views_late || said->location->len > 1 || piece->kind != CXP_PIECE_NUMBER ||
        (starts_in_register(scene, said->location) && scene->is_by_gcc))
        return;
    const CxpLocation *passed = as_passed(scene, parameter);
    if (!passed || !starts_in_register(scene, passed) || start_alike(said->location, passed) ||
        !cxp_scene_is_exported(scene))
        return;
    /* A caller that knows a parameter to be unused passes anything. */
    const CxpFormula *arrival = cxp_location_piece(passed, 0)->formula;
    if (cxp_formula_registers(piece->formula) != cxp_formula_registers(arrival)) {
        cxp_piece_lose(piece, "has already been given another value by the function's first instruction");
        return;
    }
    cxp_formula_free(piece->formula);
    piece->formula = cxp_formula_copy(arrival);
}

/* LLVM passes anything for a parameter that the function has no use for. */
static bool is_really_passed(const CxpScene *scene, const CxpLocation *passed)
{
    uint64_t registers = cxp_location_registers(passed) & cxp_scene_general_registers(scene);
    return scene->is_by_gcc || !scene->is_optimised ||
           (!(registers & CXP_REGISTER_BIT(scene->arch->stack_pointer)) &&
            cxp_scene_registers_read(scene, scene->site->meant_addr, registers) == registers);
}

/* Under ms_abi, the first four arguments have room in the caller's frame, which only the prologue fills. */
static bool is_stored_for_caller(CxpScene *scene, const CxpDescription *said)
{
    CxpSlot slot;
    if (!said->is_for_whole_scope || !cxp_piece_any_slot(cxp_location_piece(said->location, 0), 0, &slot) ||
        slot.cfa_offset >= CXP_MICROSOFT_REGISTERS * CXP_WORD_BYTES)
        return false;
    cxp_parameters_settle_convention(scene);
    return scene->convention == CXP_CONVENTION_MICROSOFT || (scene->is_by_gcc && scene->convention != CXP_CONVENTION_C);
}

CxpLocation *cxp_parameter_at_entry(CxpScene *scene, const CxpVariable *parameter, CxpDescription *said)
{
    static const char not_in_place[] = "has yet to be put in its place at the entry. Probe a line of the function";
    uint64_t size = cxp_scene_type(scene, parameter).size;
    bool pending = is_pending(scene, said);
    if (!pending && is_stored_for_caller(scene, said)) {
        CxpLocation *passed = as_passed(scene, parameter);
        return passed && scene->passed_is_certain ? g_array_ref(passed) : cxp_location_lost(not_in_place);
    }
    if (!pending) {
        undo_first_statements(scene, parameter, said);
        cxp_assignments_check(scene, parameter, said);
    }
    if (!pending && is_complete(said->location, size))
        return g_array_ref(said->location);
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
