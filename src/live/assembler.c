#include "live/assembler.h"

#define UNPLACED G_MAXUINT

typedef struct Jump {
    unsigned position;
    CxpLabel label;
} Jump;

struct CxpAsm {
    GArray *code;   /* struct bpf_insn */
    GArray *labels; /* unsigned: the position of each */
    GArray *jumps;  /* Jump */
};

CxpAsm *cxp_asm_new(void)
{
    CxpAsm *self = g_new0(CxpAsm, 1);
    self->code = g_array_new(false, false, sizeof(struct bpf_insn));
    self->labels = g_array_new(false, false, sizeof(unsigned));
    self->jumps = g_array_new(false, false, sizeof(Jump));
    return self;
}

void cxp_asm_free(CxpAsm *self)
{
    if (!self)
        return;
    g_array_unref(self->code);
    g_array_unref(self->labels);
    g_array_unref(self->jumps);
    g_free(self);
}

size_t cxp_asm_length(const CxpAsm *self)
{
    return self->code->len;
}

const struct bpf_insn *cxp_asm_finish(CxpAsm *self)
{
    g_assert(self->code->len <= CXP_ASM_MAX_LENGTH);
    for (guint i = 0; i < self->jumps->len; i++) {
        Jump jump = g_array_index(self->jumps, Jump, i);
        unsigned target = g_array_index(self->labels, unsigned, jump.label.index);
        g_assert(target != UNPLACED);
        g_array_index(self->code, struct bpf_insn, jump.position).off = (int16_t)((int)target - (int)jump.position - 1);
    }
    return (const struct bpf_insn *)self->code->data;
}

static void emit(CxpAsm *self, unsigned code, unsigned destination, unsigned source, int offset, int32_t immediate)
{
    g_assert(offset >= INT16_MIN && offset <= INT16_MAX);
    struct bpf_insn instruction = {(uint8_t)code, destination & 0xfU, source & 0xfU, (int16_t)offset, immediate};
    g_array_append_val(self->code, instruction);
}

/* The one instruction that takes two places. @meaning is 0 for a plain number. */
static void emit_wide(CxpAsm *self, uint8_t to, uint8_t meaning, uint64_t constant)
{
    emit(self, BPF_LD | BPF_IMM | BPF_DW, to, meaning, 0, (int32_t)constant);
    emit(self, 0, 0, 0, 0, (int32_t)(constant >> 32));
}

void cxp_asm_set(CxpAsm *self, uint8_t to, uint64_t constant)
{
    if ((int64_t)constant == (int32_t)constant)
        cxp_asm_compute_constant(self, BPF_MOV, to, (int32_t)constant);
    else
        emit_wide(self, to, 0, constant);
}

void cxp_asm_move(CxpAsm *self, uint8_t to, uint8_t from)
{
    cxp_asm_compute(self, BPF_MOV, to, from);
}

void cxp_asm_point(CxpAsm *self, uint8_t to, uint8_t from, int32_t offset)
{
    cxp_asm_move(self, to, from);
    if (offset)
        cxp_asm_compute_constant(self, BPF_ADD, to, offset);
}

void cxp_asm_compute(CxpAsm *self, uint8_t operation, uint8_t to, uint8_t operand)
{
    emit(self, BPF_ALU64 | BPF_X | operation, to, operand, 0, 0);
}

void cxp_asm_compute_constant(CxpAsm *self, uint8_t operation, uint8_t to, int32_t operand)
{
    emit(self, BPF_ALU64 | BPF_K | operation, to, 0, 0, operand);
}

void cxp_asm_set_map(CxpAsm *self, uint8_t to, int map)
{
    emit_wide(self, to, BPF_PSEUDO_MAP_FD, (uint32_t)map);
}

void cxp_asm_set_map_value(CxpAsm *self, uint8_t to, int map)
{
    emit_wide(self, to, BPF_PSEUDO_MAP_VALUE, (uint32_t)map);
}

void cxp_asm_load(CxpAsm *self, uint8_t width, uint8_t to, uint8_t base, int offset)
{
    emit(self, BPF_LDX | BPF_MEM | width, to, base, offset, 0);
}

void cxp_asm_store(CxpAsm *self, uint8_t width, uint8_t base, int offset, uint8_t from)
{
    emit(self, BPF_STX | BPF_MEM | width, base, from, offset, 0);
}

void cxp_asm_store_constant(CxpAsm *self, uint8_t width, uint8_t base, int offset, int32_t constant)
{
    emit(self, BPF_ST | BPF_MEM | width, base, 0, offset, constant);
}

void cxp_asm_increment(CxpAsm *self, uint8_t base, int offset)
{
    cxp_asm_set(self, BPF_REG_0, 1);
    emit(self, BPF_STX | BPF_ATOMIC | BPF_DW, base, BPF_REG_0, offset, BPF_ADD);
}

CxpLabel cxp_asm_label(CxpAsm *self)
{
    unsigned position = UNPLACED;
    g_array_append_val(self->labels, position);
    return (CxpLabel){self->labels->len - 1};
}

void cxp_asm_place(CxpAsm *self, CxpLabel label)
{
    g_array_index(self->labels, unsigned, label.index) = self->code->len;
}

void cxp_asm_jump_if(CxpAsm *self, uint8_t left, uint8_t comparison, int32_t right, CxpLabel label)
{
    Jump jump = {self->code->len, label};
    g_array_append_val(self->jumps, jump);
    emit(self, BPF_JMP | BPF_K | comparison, left, 0, 0, right);
}

void cxp_asm_jump(CxpAsm *self, CxpLabel label)
{
    cxp_asm_jump_if(self, 0, BPF_JA, 0, label);
}

void cxp_asm_call(CxpAsm *self, enum bpf_func_id helper)
{
    emit(self, BPF_JMP | BPF_CALL, 0, 0, 0, (int32_t)helper);
}

void cxp_asm_return(CxpAsm *self)
{
    cxp_asm_set(self, BPF_REG_0, 0);
    emit(self, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}
