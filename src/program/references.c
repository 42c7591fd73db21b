#include "program/references.h"

#include "arch/arch.h"
#include "elf/relocations.h"

#define MAX_STUB_BYTES 24

typedef struct Cursor {
    CxpProgram *program;
    const CxpArch *arch;
    CxpBytes code;
    CxpInstruction instruction;
    uint64_t values[64], known; /* the constants in registers */
} Cursor;

static void *relocations_new(CxpProgram *program)
{
    return cxp_relocations_new(cxp_binary_file(cxp_program_binary(program)));
}

static uint64_t slot_target(CxpProgram *program, uint64_t slot)
{
    return cxp_relocations_target(
        cxp_program_attachment(program, relocations_new, (GDestroyNotify)cxp_relocations_free), slot);
}

static Cursor cursor_at(CxpProgram *program, CxpRange range)
{
    const CxpBinary *binary = cxp_program_binary(program);
    Cursor self = {.program = program,
                   .arch = cxp_arch_for(cxp_binary_machine(binary), NULL),
                   .code = cxp_binary_bytes_at(binary, range.start),
                   .instruction.addr = range.start};
    self.code.size = MIN(self.code.size, range.end - range.start);
    return self;
}

static bool cursor_next(Cursor *self)
{
    uint8_t length = self->instruction.length;
    if (!self->arch || self->code.size <= length)
        return false;
    self->code = (CxpBytes){self->code.data + length, self->code.size - length};
    return self->arch->decode(self->code, self->instruction.addr + length, &self->instruction);
}

/* The address that the instruction computes, or loads from the GOT; else 0. */
static uint64_t cursor_address(Cursor *self, bool *is_loaded)
{
    CxpEffects effects = self->arch->effects(self->code, self->instruction.addr);
    const CxpMove *move = &effects.moves[0];
    bool has_base = move->kind != CXP_MOVE_CONSTANT && move->base != CXP_NO_REGISTER;
    bool is_known = !has_base || (self->known & CXP_REGISTER_BIT(move->base));
    uint64_t value = (has_base && is_known ? self->values[move->base] : 0) + (uint64_t)move->offset;
    self->known &= ~effects.changed_registers;
    *is_loaded = move->kind == CXP_MOVE_LOAD;
    if (is_known && *is_loaded && move->index == CXP_NO_REGISTER)
        return slot_target(self->program, value);
    if (!is_known || (move->kind != CXP_MOVE_CONSTANT && move->kind != CXP_MOVE_COPY) || move->reg == CXP_NO_REGISTER)
        return 0;
    self->values[move->reg] = value;
    self->known |= CXP_REGISTER_BIT(move->reg);
    return value;
}

static uint64_t through_stub(CxpProgram *program, uint64_t target)
{
    if (!target || cxp_binary_is_code(cxp_program_binary(program), target))
        return target;
    Cursor cursor = cursor_at(program, (CxpRange){target, target + MAX_STUB_BYTES});
    bool is_loaded = false;
    while (cursor_next(&cursor)) {
        uint64_t addr = cursor_address(&cursor, &is_loaded);
        if (is_loaded || cursor.instruction.control != CXP_CONTROL_NEXT)
            return is_loaded ? addr : 0;
    }
    return 0;
}

GArray *cxp_references_calls(CxpProgram *program, const GArray *ranges)
{
    GArray *calls = g_array_new(false, false, sizeof(CxpCall));
    for (guint i = 0; i < ranges->len; i++) {
        for (Cursor cursor = cursor_at(program, g_array_index(ranges, CxpRange, i)); cursor_next(&cursor);) {
            CxpControl control = cursor.instruction.control;
            uint64_t target = cursor.instruction.target;
            if (control == CXP_CONTROL_NEXT || control == CXP_CONTROL_RETURN || control == CXP_CONTROL_TRAP ||
                (control != CXP_CONTROL_CALL && control != CXP_CONTROL_INDIRECT && cxp_ranges_hold(ranges, target)))
                continue;
            bool is_loaded = false;
            CxpCall call = {cursor.instruction.addr,
                            target ? through_stub(program, target) : cursor_address(&cursor, &is_loaded)};
            g_array_append_val(calls, call);
        }
    }
    return calls;
}

GArray *cxp_references_callees(CxpProgram *program, const GArray *ranges)
{
    g_autoptr(GArray) calls = cxp_references_calls(program, ranges);
    GArray *callees = g_array_sized_new(false, false, sizeof(uint64_t), calls->len);
    for (guint i = 0; i < calls->len; i++)
        g_array_append_val(callees, g_array_index(calls, CxpCall, i).to);
    return callees;
}

GArray *cxp_references_taken(CxpProgram *program, const GArray *ranges)
{
    GArray *taken = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < ranges->len; i++) {
        for (Cursor cursor = cursor_at(program, g_array_index(ranges, CxpRange, i)); cursor_next(&cursor);) {
            bool is_loaded = false;
            uint64_t addr = cursor_address(&cursor, &is_loaded);
            if (cursor.instruction.control == CXP_CONTROL_NEXT &&
                cxp_binary_is_code(cxp_program_binary(program), addr) && !cxp_ranges_hold(ranges, addr) &&
                !cxp_addresses_hold(taken, addr))
                g_array_append_val(taken, addr);
        }
    }
    return taken;
}

uint64_t cxp_references_first_jump(CxpProgram *program, CxpRange range)
{
    for (Cursor cursor = cursor_at(program, range); cursor_next(&cursor);)
        if (!cursor.instruction.is_inert)
            return cursor.instruction.control == CXP_CONTROL_JUMP ? cursor.instruction.target : 0;
    return 0;
}

bool cxp_addresses_hold(const GArray *addresses, uint64_t addr)
{
    for (guint i = 0; i < addresses->len; i++)
        if (g_array_index(addresses, uint64_t, i) == addr)
            return true;
    return false;
}
