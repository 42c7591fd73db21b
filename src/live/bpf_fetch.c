/* Formulas run without branches, and a failed load only sets a flag. The verifier follows every path, so its work
 * then grows no faster than the code. */
#include "live/bpf_fetch.h"
#include "live/source.h"

enum {
    FAILED = BPF_REG_8, /* not 0 once a load has failed */
    TOP = BPF_REG_9,    /* the formula's last number; those before it are on the BPF stack */
    FRAME = BPF_REG_10,
    LEFT = BPF_REG_1,
    SPARE = BPF_REG_2,
    MASK = BPF_REG_3,
};

#define LOAD_BUFFER (-8)
#define SLOT_MEMBER(read, member) ((int)((read)->slot + offsetof(CxpSlot, member)))

typedef struct Machine {
    CxpAsm *code;
    const CxpPoint *point;
    int depth;
} Machine;

static int place_of(int index)
{
    return LOAD_BUFFER - 8 * (index + 1);
}

static void push(Machine *self)
{
    if (self->depth)
        cxp_asm_store(self->code, BPF_DW, FRAME, place_of(self->depth - 1), TOP);
    self->depth++;
}

/* Takes the number below the top one. */
static void pop_into(Machine *self, uint8_t to)
{
    self->depth--;
    cxp_asm_load(self->code, BPF_DW, to, FRAME, place_of(self->depth - 1));
}

static void emit_add(CxpAsm *code, uint64_t number)
{
    cxp_asm_set(code, SPARE, number);
    cxp_asm_compute(code, BPF_ADD, TOP, SPARE);
}

/* Copies as many bytes as register 2 says, from the address in TOP to @base + @offset. */
static void emit_copy(CxpAsm *code, uint8_t base, int offset)
{
    cxp_asm_point(code, BPF_REG_1, base, offset);
    cxp_asm_move(code, BPF_REG_3, TOP);
    cxp_asm_call(code, BPF_FUNC_copy_from_user);
}

static void emit_load(CxpAsm *code, uint64_t size)
{
    cxp_asm_store_constant(code, BPF_DW, FRAME, LOAD_BUFFER, 0);
    cxp_asm_set(code, BPF_REG_2, size);
    emit_copy(code, FRAME, LOAD_BUFFER);
    cxp_asm_compute(code, BPF_OR, FAILED, BPF_REG_0);
    cxp_asm_load(code, BPF_DW, TOP, FRAME, LOAD_BUFFER);
}

/* Makes @number all ones unless it is 0: either it or its negation has the sign bit. */
static void emit_mask(CxpAsm *code, uint8_t number)
{
    cxp_asm_set(code, SPARE, 0);
    cxp_asm_compute(code, BPF_SUB, SPARE, number);
    cxp_asm_compute(code, BPF_OR, number, SPARE);
    cxp_asm_compute_constant(code, BPF_ARSH, number, 63);
}

static void emit_equal(CxpAsm *code)
{
    cxp_asm_compute(code, BPF_XOR, TOP, LEFT);
    emit_mask(code, TOP);
    cxp_asm_compute_constant(code, BPF_ADD, TOP, 1);
}

/* The sign of the difference, turned round if the subtraction overflowed. */
static void emit_less(CxpAsm *code)
{
    cxp_asm_move(code, SPARE, LEFT);
    cxp_asm_compute(code, BPF_SUB, SPARE, TOP);
    cxp_asm_compute(code, BPF_XOR, TOP, LEFT);
    cxp_asm_compute(code, BPF_XOR, LEFT, SPARE);
    cxp_asm_compute(code, BPF_AND, TOP, LEFT);
    cxp_asm_compute(code, BPF_XOR, TOP, SPARE);
    cxp_asm_compute_constant(code, BPF_RSH, TOP, 63);
}

static void emit_select(Machine *self)
{
    pop_into(self, LEFT);
    pop_into(self, MASK);
    emit_mask(self->code, MASK);
    cxp_asm_compute(self->code, BPF_XOR, LEFT, TOP);
    cxp_asm_compute(self->code, BPF_AND, LEFT, MASK);
    cxp_asm_compute(self->code, BPF_XOR, TOP, LEFT);
}

static void emit_binary(Machine *self, CxpOperation operation)
{
    static const uint8_t plain[] = {
        [CXP_OP_ADD] = BPF_ADD,        [CXP_OP_SUBTRACT] = BPF_SUB,    [CXP_OP_MULTIPLY] = BPF_MUL,
        [CXP_OP_AND] = BPF_AND,        [CXP_OP_OR] = BPF_OR,           [CXP_OP_XOR] = BPF_XOR,
        [CXP_OP_SHIFT_LEFT] = BPF_LSH, [CXP_OP_SHIFT_RIGHT] = BPF_RSH, [CXP_OP_SHIFT_RIGHT_SIGNED] = BPF_ARSH,
    };
    pop_into(self, LEFT);
    if (operation == CXP_OP_EQUAL) {
        emit_equal(self->code);
    } else if (operation == CXP_OP_LESS_SIGNED) {
        emit_less(self->code);
    } else {
        /* BPF takes a shift's count modulo 64, as formulas do. */
        g_assert(operation < G_N_ELEMENTS(plain));
        cxp_asm_compute(self->code, plain[operation], LEFT, TOP);
        cxp_asm_move(self->code, TOP, LEFT);
    }
}

static int context_offset(uint64_t register_number)
{
    const CxpArch *arch = cxp_host_arch();
    return register_number == CXP_REGISTER_PC      ? arch->pc_pt_regs_offset
           : register_number == CXP_REGISTER_FLAGS ? arch->flags_pt_regs_offset
                                                   : arch->registers[register_number].pt_regs_offset;
}

static void emit_step(Machine *self, CxpStep step)
{
    if (cxp_operation_operands(step.operation) == 0)
        push(self);
    switch (step.operation) {
    case CXP_OP_REGISTER:
        cxp_asm_load(self->code, BPF_DW, TOP, CXP_BPF_CONTEXT, context_offset(step.number));
        break;
    case CXP_OP_CONSTANT:
        cxp_asm_set(self->code, TOP, step.number);
        break;
    case CXP_OP_ADDRESS:
        /* Not from the pc, which at a return probe is the caller's. */
        cxp_asm_move(self->code, BPF_REG_1, CXP_BPF_CONTEXT);
        cxp_asm_call(self->code, BPF_FUNC_get_func_ip);
        cxp_asm_move(self->code, TOP, BPF_REG_0);
        emit_add(self->code, step.number - self->point->site->addr);
        break;
    case CXP_OP_OFFSET:
        emit_add(self->code, step.number);
        break;
    case CXP_OP_LOAD:
        emit_load(self->code, step.number);
        break;
    case CXP_OP_SELECT:
        emit_select(self);
        break;
    default:
        emit_binary(self, step.operation);
    }
}

/* Leaves the result in TOP. */
static void emit_formula(CxpAsm *code, const CxpPoint *point, const CxpFormula *formula)
{
    Machine machine = {code, point, 0};
    for (guint i = 0; i < formula->len; i++)
        emit_step(&machine, cxp_formula_step(formula, i));
}

static void emit_copy_to_slot(CxpAsm *code, const CxpRead *read)
{
    cxp_asm_store(code, BPF_W, CXP_BPF_RECORD, SLOT_MEMBER(read, size), BPF_REG_2);
    emit_copy(code, CXP_BPF_RECORD, SLOT_MEMBER(read, bytes));
}

/* No helper copies up to a NUL and also brings pages in. So this copies all that fits, or else the rest of the page:
 * the string may be the last thing in its mapping. */
static void emit_string(CxpAsm *code, const CxpRead *read)
{
    CxpLabel done = cxp_asm_label(code);
    cxp_asm_set(code, BPF_REG_2, read->capacity);
    emit_copy_to_slot(code, read);
    cxp_asm_jump_if(code, BPF_REG_0, BPF_JEQ, 0, done);
    cxp_asm_move(code, LEFT, TOP);
    cxp_asm_compute_constant(code, BPF_AND, LEFT, CXP_STACK_PIECE - 1);
    cxp_asm_set(code, BPF_REG_2, CXP_STACK_PIECE);
    cxp_asm_compute(code, BPF_SUB, BPF_REG_2, LEFT);
    cxp_asm_jump_if(code, BPF_REG_2, BPF_JGT, (int32_t)read->capacity, done);
    emit_copy_to_slot(code, read);
    cxp_asm_place(code, done);
    cxp_asm_compute(code, BPF_OR, FAILED, BPF_REG_0);
}

static void emit_bytes(CxpAsm *code, const CxpRead *read)
{
    CxpLabel fits = cxp_asm_label(code);
    cxp_asm_load(code, BPF_DW, BPF_REG_2, CXP_BPF_RECORD, SLOT_MEMBER(read, number));
    cxp_asm_jump_if(code, BPF_REG_2, BPF_JLE, (int32_t)read->capacity, fits);
    cxp_asm_set(code, BPF_REG_2, read->capacity);
    cxp_asm_place(code, fits);
    emit_copy_to_slot(code, read);
    cxp_asm_compute(code, BPF_OR, FAILED, BPF_REG_0);
}

static void emit_read(CxpAsm *code, const CxpPoint *point, const CxpRead *read)
{
    cxp_asm_set(code, FAILED, 0);
    emit_formula(code, point, read->kind == CXP_READ_BYTES ? read->length : read->formula);
    cxp_asm_store(code, BPF_DW, CXP_BPF_RECORD, SLOT_MEMBER(read, number), TOP);
    if (read->kind == CXP_READ_STRING) {
        emit_string(code, read);
    } else if (read->kind == CXP_READ_BYTES) {
        emit_formula(code, point, read->formula);
        emit_bytes(code, read);
    }
    cxp_asm_store(code, BPF_W, CXP_BPF_RECORD, SLOT_MEMBER(read, failed), FAILED);
}

void cxp_bpf_emit_reads(CxpAsm *code, const CxpPoint *point)
{
    for (guint i = 0; i < point->reads->len; i++)
        emit_read(code, point, &g_array_index(point->reads, CxpRead, i));
}
