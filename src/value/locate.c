#include "value/locate.h"
#include "dwarf/die.h"
#include "dwarf/location_list.h"
#include "dwarf/scope.h"
#include "value/assignments.h"
#include "value/frame_use.h"
#include "value/parameters.h"
#include "value/prologue.h"
#include <dwarf.h>

/* Below the stack pointer of x86-64, this much is safe from signal handlers. */
#define RED_ZONE 128

static uint64_t frame_registers(const CxpArch *arch)
{
    return CXP_REGISTER_BIT(arch->stack_pointer) | CXP_REGISTER_BIT(arch->frame_pointer);
}

static const char *doubt_at_exit(const CxpScene *scene, const CxpVariable *variable, const CxpPiece *piece)
{
    static const char gone[] = "is in a stack frame that is gone at the return. Probe the line that returns";
    CxpSlot slot;
    if (scene->site->kind == CXP_SITE_URETPROBE)
        return "is gone by the time that the kernel's return probe fires";
    /* A tail call puts its own arguments where the function's were. */
    if (scene->site->kind == CXP_SITE_TAIL_CALL && piece->kind == CXP_PIECE_MEMORY && cxp_piece_uses(piece, CXP_MARKED))
        return gone;
    if (!cxp_piece_own_slot(piece, 0, &slot))
        return cxp_piece_uses(piece, frame_registers(scene->arch)) ? gone : NULL;
    bool is_untouched = variable->is_parameter && !scene->is_optimised &&
                        scene->arch->link_register == CXP_NO_REGISTER &&
                        slot.cfa_offset >= -RED_ZONE - scene->arch->entry_cfa_offset;
    return is_untouched ? NULL : gone;
}

typedef struct WayBack {
    const CxpFlow *flow;
    const CxpPiece *piece;
    CxpRange range;      /* the way ends at its start */
    bool is_whole_scope; /* else it also stays inside */
    bool overwrites;
} WayBack;

/* An instruction that computes with a number in its register may be the function's own assignment. */
static bool look_for_overwrite(void *data, uint32_t index)
{
    WayBack *self = data;
    uint64_t addr = self->flow->instructions[index].addr;
    if (!self->is_whole_scope && !cxp_range_holds(self->range, addr))
        return false;
    CxpEffects effects = cxp_flow_effects(self->flow, index);
    uint64_t updated = self->piece->kind == CXP_PIECE_NUMBER ? effects.read_registers : 0;
    self->overwrites |= cxp_piece_uses(self->piece, effects.changed_registers & ~updated & ~CXP_MARKED);
    return !self->overwrites && addr != self->range.start;
}

static bool finds_overwrite(const CxpScene *scene, WayBack way)
{
    CxpFlow *flow = cxp_scene_flow(scene);
    uint32_t index = cxp_flow_at(flow, scene->site->meant_addr);
    way.flow = flow;
    if (index != CXP_NO_INSTRUCTION)
        cxp_flow_walk(flow, index, CXP_BACKWARD, look_for_overwrite, &way);
    return way.overwrites;
}

/* GCC can lose track of the pointer through which it describes a part of a class that was passed in memory. */
static bool has_stale_base(const CxpScene *scene, const CxpDescription *said, const CxpPiece *piece)
{
    return scene->is_by_gcc && said->range.end && scene->site->meant_addr != said->range.start &&
           piece->kind == CXP_PIECE_MEMORY && cxp_piece_uses(piece, scene->arch->changed_by_a_call & ~CXP_MARKED) &&
           finds_overwrite(scene, (WayBack){.piece = piece, .range = said->range});
}

static bool is_overwritten(const CxpScene *scene, const CxpPiece *piece)
{
    const CxpSite *site = scene->site;
    if (site->kind == CXP_SITE_ENTRY || site->meant_addr == site->instance->entry ||
        cxp_piece_uses(piece, CXP_MARKED | CXP_REGISTER_BIT(scene->arch->stack_pointer)) ||
        (scene->is_by_gcc && (piece->kind != CXP_PIECE_MEMORY || site->instance->kind == CXP_INSTANCE_INLINED ||
                              !cxp_piece_uses(piece, scene->arch->changed_by_a_call))))
        return false;
    return finds_overwrite(scene,
                           (WayBack){.piece = piece, .range.start = site->instance->entry, .is_whole_scope = true});
}

static const char *doubt_for_whole_scope(const CxpScene *scene, const CxpVariable *variable, const CxpPiece *piece)
{
    static const char not_stored[] = "may not have been stored yet. Probe a later line";
    bool is_inlined = scene->site->instance->kind == CXP_INSTANCE_INLINED;
    if (cxp_scene_precedes(scene, variable))
        return "has no value yet. Probe a line after its declaration";
    /* Compilers give the register that a parameter or its address came in, and then go on to use that register. */
    if (scene->is_optimised ? variable->is_parameter && is_overwritten(scene, piece)
                            : cxp_piece_uses(piece, scene->arch->changed_by_a_call & ~CXP_MARKED))
        return "was in a register that may have been used since the entry";
    /* Clang fills the slot inside the inlined copy. Those of a frame that was aligned anew cannot be followed. */
    if (scene->is_optimised && scene->site->kind == CXP_SITE_ENTRY && piece->kind == CXP_PIECE_MEMORY &&
        cxp_piece_uses(piece, frame_registers(scene->arch) | (scene->is_by_gcc || !is_inlined ? 0 : CXP_MARKED)))
        return not_stored;
    CxpSlot slot;
    if (!cxp_piece_own_slot(piece, cxp_scene_type(scene, variable).size, &slot) ||
        !(variable->is_parameter || scene->is_optimised))
        return NULL;
    CxpSlotState state = cxp_prologue_slot_state(scene, slot.cfa_offset, slot.size);
    bool is_moved_entry = scene->site->kind == CXP_SITE_ENTRY && !is_inlined;
    bool needs_proof = variable->is_parameter && (scene->is_optimised || is_moved_entry);
    return state == CXP_SLOT_EMPTY || (needs_proof && state != CXP_SLOT_FILLED) ? not_stored : NULL;
}

static void drop_doubtful_pieces(const CxpScene *scene, const CxpVariable *variable, const CxpDescription *said)
{
    for (guint i = 0; i < said->location->len; i++) {
        CxpPiece *piece = cxp_location_piece(said->location, i);
        if (!cxp_piece_uses(piece, UINT64_MAX))
            continue;
        const char *doubt = cxp_scene_is_exit(scene) ? doubt_at_exit(scene, variable, piece) : NULL;
        if (!doubt && said->is_for_whole_scope)
            doubt = doubt_for_whole_scope(scene, variable, piece);
        if (!doubt && has_stale_base(scene, said, piece))
            doubt = CXP_OPTIMISED_OUT;
        if (doubt)
            cxp_piece_lose(piece, doubt);
    }
}

CxpLocation *cxp_locate(CxpScene *scene, const CxpVariable *variable, GError **error)
{
    g_auto(CxpDescription) said = {0};
    if (!cxp_describe(scene, variable, &said, error))
        return NULL;
    if (variable->is_parameter && cxp_scene_stands_for_call(scene))
        return cxp_replace_marks(scene, cxp_parameter_at_entry(scene, variable, &said));
    cxp_assignments_check(scene, variable, &said);
    drop_doubtful_pieces(scene, variable, &said);
    cxp_frame_use_check(scene, variable, &said);
    return cxp_replace_marks(scene, g_steal_pointer(&said.location));
}

CxpLocation *cxp_locate_target(const CxpScene *scene, const CxpVariable *variable, GError **error)
{
    g_auto(CxpDescription) said = {0};
    if (!cxp_describe(scene, variable, &said, error))
        return NULL;
    /* Since the pointer is gone, nothing has made the compiler keep the slot up to date. */
    for (guint i = 0; i < said.location->len && said.is_for_whole_scope; i++)
        if (cxp_piece_uses(cxp_location_piece(said.location, i), UINT64_MAX))
            cxp_piece_lose(cxp_location_piece(said.location, i), CXP_OPTIMISED_OUT);
    return cxp_replace_marks(scene, g_steal_pointer(&said.location));
}

uint64_t cxp_locate_end_of_prologue(const CxpScene *scene)
{
    uint64_t end = 0;
    for (guint i = 0; i < scene->variables->len && cxp_scene_variable(scene, i)->is_parameter; i++) {
        const CxpVariable *parameter = cxp_scene_variable(scene, i);
        g_auto(CxpDescription) said = {0};
        CxpSlot slot;
        if (cxp_describe(scene, parameter, &said, NULL) &&
            cxp_piece_own_slot(cxp_location_piece(said.location, 0), cxp_scene_type(scene, parameter).size, &slot))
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
        return has_value ? cxp_die_code(scene->dwarf, &scope).ranges : g_array_new(false, false, sizeof(CxpRange));
    }
    g_autoptr(GArray) entries = cxp_description_list(scene, &die, &attribute, error);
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
