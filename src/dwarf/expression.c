#include "dwarf/expression.h"

#include <dwarf.h>

#define MAX_STACK 32
#define MAX_PIECES 1024

static const char damaged[] = "has a damaged location in the debug info";
static const char too_complex[] = "is described by a computation that a probe cannot repeat";

/* A number on DWARF's stack. A typed one is kept extended to 64 bits. */
typedef struct Operand {
    CxpFormula *formula;
    unsigned bit_size; /* 0 for the generic type */
    bool is_signed;
} Operand;

typedef struct Machine {
    const CxpExpressionContext *context;
    CxpReader code;
    Operand stack[MAX_STACK];
    unsigned depth;
    CxpPiece piece; /* the one under way; CXP_PIECE_MEMORY until an operation says otherwise */
    bool has_begun;
    unsigned slot_steps;   /* the operations since a slot's address was pushed, that one too; 0 after a load */
    bool has_lost_operand; /* its other pieces are then no more to be trusted */
    CxpLocation *location;
} Machine;

static void piece_clear(void *piece)
{
    cxp_formula_free(((CxpPiece *)piece)->formula);
}

void cxp_piece_lose(CxpPiece *self, const char *reason)
{
    cxp_formula_free(self->formula);
    *self = (CxpPiece){.kind = CXP_PIECE_LOST, .bit_size = self->bit_size, .reason = reason};
}

CxpLocation *cxp_location_begin(void)
{
    CxpLocation *self = g_array_new(false, false, sizeof(CxpPiece));
    g_array_set_clear_func(self, piece_clear);
    return self;
}

CxpLocation *cxp_location_new(CxpPiece piece)
{
    piece.bit_size = CXP_ALL_BITS;
    return g_array_append_val(cxp_location_begin(), piece);
}

CxpLocation *cxp_location_in_memory(CxpFormula *address)
{
    return cxp_location_new((CxpPiece){.kind = CXP_PIECE_MEMORY, .formula = address});
}

CxpLocation *cxp_location_lost(const char *reason)
{
    return cxp_location_new((CxpPiece){.kind = CXP_PIECE_LOST, .reason = reason});
}

/* The first failure of a piece stands. Its other operations are still read, to get to the next piece. */
static void fail_as(Machine *self, CxpPieceKind kind, const char *reason)
{
    if (!self->piece.reason)
        self->piece = (CxpPiece){.kind = kind, .reason = reason};
}

static void fail(Machine *self, const char *reason)
{
    fail_as(self, CXP_PIECE_UNREADABLE, reason);
}

static void set_kind(Machine *self, CxpPieceKind kind)
{
    if (!self->piece.reason)
        self->piece.kind = kind;
}

/* Takes over the formula. */
static void push_operand(Machine *self, Operand operand)
{
    if (self->depth < MAX_STACK && cxp_formula_is_within_limits(operand.formula)) {
        self->stack[self->depth++] = operand;
        return;
    }
    cxp_formula_free(operand.formula);
    fail(self, too_complex);
}

static void push(Machine *self, CxpOperation operation, uint64_t number)
{
    push_operand(self, (Operand){.formula = cxp_formula_new(operation, number)});
}

static Operand pop(Machine *self)
{
    if (self->depth)
        return self->stack[--self->depth];
    fail(self, damaged);
    return (Operand){.formula = cxp_formula_new(CXP_OP_CONSTANT, 0)};
}

static void push_extended(Machine *self, Operand operand)
{
    if (operand.bit_size)
        cxp_formula_extract(operand.formula, 0, operand.bit_size, operand.is_signed);
    push_operand(self, operand);
}

static void push_from_frame(Machine *self, const CxpFormula *base, int64_t offset)
{
    if (base)
        push_operand(self, (Operand){.formula = cxp_formula_offset(cxp_formula_copy(base), offset)});
    else
        fail_as(self, CXP_PIECE_LOST, "is in a stack frame that is not set up here");
}

static void push_register(Machine *self, uint64_t number, int64_t offset)
{
    push_operand(self, (Operand){.formula = cxp_formula_offset(cxp_formula_new(CXP_OP_REGISTER, number), offset)});
}

static void push_indexed(Machine *self, CxpOperation operation)
{
    uint64_t index = cxp_reader_uleb(&self->code);
    CxpReader table = cxp_reader_at(self->context->addresses, MIN(index, UINT32_MAX) * 8);
    push(self, operation, cxp_reader_u64(&table));
    if (table.failed)
        fail(self, damaged);
}

static void pick(Machine *self, unsigned index)
{
    if (index >= self->depth) {
        fail(self, damaged);
        return;
    }
    Operand copy = self->stack[self->depth - 1 - index];
    copy.formula = cxp_formula_copy(copy.formula);
    push_operand(self, copy);
}

/* Moves the top to below the next @count - 1. */
static void rotate(Machine *self, unsigned count)
{
    if (count > self->depth) {
        fail(self, damaged);
        return;
    }
    Operand *first = &self->stack[self->depth - count], top = first[count - 1];
    memmove(first + 1, first, (count - 1) * sizeof *first);
    *first = top;
}

static void load(Machine *self, unsigned size)
{
    Operand address = pop(self);
    if (size != 1 && size != 2 && size != 4 && size != 8)
        fail(self, too_complex);
    push_operand(self, (Operand){.formula = cxp_formula_load(address.formula, size)});
}

static void convert(Machine *self, uint64_t type)
{
    const CxpExpressionContext *context = self->context;
    Operand operand = {.formula = pop(self).formula};
    if (type &&
        (!context->integer_type || !context->integer_type(context->data, type, &operand.bit_size, &operand.is_signed) ||
         operand.bit_size > 64)) {
        fail(self, "is the result of floating-point or 128-bit arithmetic, which a probe cannot repeat");
        operand.bit_size = 0;
    }
    push_extended(self, operand);
}

static void combine(Machine *self, CxpOperation operation)
{
    g_autoptr(CxpFormula) right = pop(self).formula;
    Operand left = pop(self);
    uint64_t count = 0;
    bool shifts_right = operation == CXP_OP_SHIFT_RIGHT || operation == CXP_OP_SHIFT_RIGHT_SIGNED;
    if ((shifts_right || operation == CXP_OP_SHIFT_LEFT) && cxp_formula_as_constant(right, &count) && count >= 64)
        fail(self, too_complex);
    if (shifts_right && left.bit_size)
        cxp_formula_extract(left.formula, 0, left.bit_size, operation == CXP_OP_SHIFT_RIGHT_SIGNED);
    cxp_formula_combine(left.formula, operation, right);
    push_extended(self, left);
}

static void combine_constant(Machine *self, CxpOperation operation, uint64_t number)
{
    push(self, CXP_OP_CONSTANT, number);
    combine(self, operation);
}

static void compare(Machine *self, uint8_t opcode)
{
    if (opcode == DW_OP_gt || opcode == DW_OP_le)
        rotate(self, 2);
    g_autoptr(CxpFormula) right = pop(self).formula;
    Operand left = pop(self);
    bool tests_equality = opcode == DW_OP_eq || opcode == DW_OP_ne;
    if (!tests_equality && left.bit_size == 64 && !left.is_signed) {
        cxp_formula_combine_constant(left.formula, CXP_OP_XOR, UINT64_C(1) << 63);
        cxp_formula_combine_constant(right, CXP_OP_XOR, UINT64_C(1) << 63);
    }
    cxp_formula_combine(left.formula, tests_equality ? CXP_OP_EQUAL : CXP_OP_LESS_SIGNED, right);
    if (opcode == DW_OP_ne || opcode == DW_OP_ge || opcode == DW_OP_le)
        cxp_formula_combine_constant(left.formula, CXP_OP_XOR, 1);
    push_operand(self, (Operand){.formula = left.formula});
}

static void push_entry_value(Machine *self)
{
    CxpReader inner = cxp_reader_slice(&self->code, cxp_reader_uleb(&self->code));
    uint8_t opcode = cxp_reader_u8(&inner);
    unsigned number = opcode - DW_OP_reg0;
    if (opcode >= DW_OP_reg0 && opcode <= DW_OP_reg31 && !cxp_reader_left(&inner) &&
        (self->context->entry_registers >> number & 1))
        push(self, CXP_OP_REGISTER, number);
    else
        fail_as(self, CXP_PIECE_LOST, "was in a register when the function was entered, and has been overwritten");
}

static void push_typed_constant(Machine *self)
{
    uint64_t type = cxp_reader_uleb(&self->code);
    CxpReader bytes = cxp_reader_slice(&self->code, cxp_reader_u8(&self->code));
    push(self, CXP_OP_CONSTANT, cxp_reader_uint(&bytes, cxp_reader_left(&bytes)));
    convert(self, type);
}

static void push_constant(Machine *self, uint8_t opcode)
{
    unsigned size = 1U << (opcode - DW_OP_const1u) / 2;
    CxpFormula *constant = cxp_formula_new(CXP_OP_CONSTANT, cxp_reader_uint(&self->code, size));
    push_operand(self, (Operand){.formula = cxp_formula_extract(constant, 0, size * 8, opcode & 1)});
}

static void take_bytes(Machine *self)
{
    CxpReader bytes = cxp_reader_slice(&self->code, cxp_reader_uleb(&self->code));
    self->piece.bytes = (CxpBytes){bytes.at, cxp_reader_left(&bytes)};
    set_kind(self, CXP_PIECE_BYTES);
}

static void end_piece(Machine *self, uint64_t bit_size, uint64_t bit_offset)
{
    if (!self->has_begun)
        fail_as(self, CXP_PIECE_LOST, "is optimised out here");
    if (self->code.failed)
        fail(self, damaged);
    if (self->piece.kind == CXP_PIECE_MEMORY || self->piece.kind == CXP_PIECE_NUMBER) {
        g_autoptr(CxpFormula) top = pop(self).formula;
        if (!self->piece.reason)
            self->piece.formula = g_steal_pointer(&top);
    }
    while (self->depth)
        cxp_formula_free(pop(self).formula);
    self->piece.bit_size = bit_size;
    self->piece.bit_offset = bit_offset;
    g_array_append_val(self->location, self->piece);
    self->piece = (CxpPiece){.kind = CXP_PIECE_MEMORY};
    self->has_begun = false;
}

/* No compiler leaves arithmetic with a constant 0 undone, other than a negation. It is what Clang 14 puts in for an
 * operand that it has lost. */
static bool has_lost_operand(const Machine *self, uint8_t opcode)
{
    if (self->depth < 2 || self->context->object)
        return false;
    uint64_t left = 0, right = 0;
    bool has_left = cxp_formula_as_constant(self->stack[self->depth - 2].formula, &left);
    bool has_right = cxp_formula_as_constant(self->stack[self->depth - 1].formula, &right);
    return (has_right && right == 0) || (has_left && left == 0 && (has_right || opcode != DW_OP_minus));
}

/* False if @opcode is of another kind. */
static bool run_arithmetic(Machine *self, uint8_t opcode)
{
    static const struct {
        uint8_t opcode;
        CxpOperation operation;
    } binary[] = {
        {DW_OP_plus, CXP_OP_ADD},       {DW_OP_minus, CXP_OP_SUBTRACT},  {DW_OP_mul, CXP_OP_MULTIPLY},
        {DW_OP_and, CXP_OP_AND},        {DW_OP_or, CXP_OP_OR},           {DW_OP_xor, CXP_OP_XOR},
        {DW_OP_shl, CXP_OP_SHIFT_LEFT}, {DW_OP_shr, CXP_OP_SHIFT_RIGHT}, {DW_OP_shra, CXP_OP_SHIFT_RIGHT_SIGNED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(binary); i++) {
        if (binary[i].opcode == opcode) {
            self->has_lost_operand |= has_lost_operand(self, opcode);
            combine(self, binary[i].operation);
            return true;
        }
    }
    switch (opcode) {
    case DW_OP_plus_uconst:
        combine_constant(self, CXP_OP_ADD, cxp_reader_uleb(&self->code));
        return true;
    case DW_OP_neg:
    case DW_OP_not:
        combine_constant(self, opcode == DW_OP_neg ? CXP_OP_MULTIPLY : CXP_OP_XOR, UINT64_MAX);
        return true;
    case DW_OP_eq ... DW_OP_ne:
        compare(self, opcode);
        return true;
    case DW_OP_convert:
    case DW_OP_GNU_convert:
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        convert(self, cxp_reader_uleb(&self->code));
        return true;
    case DW_OP_abs:
    case DW_OP_div:
    case DW_OP_mod:
        fail(self, too_complex);
        return true;
    default:
        return false;
    }
}

static bool run_stack_operation(Machine *self, uint8_t opcode)
{
    switch (opcode) {
    case DW_OP_dup:
    case DW_OP_over:
        pick(self, opcode == DW_OP_over);
        return true;
    case DW_OP_pick:
        pick(self, cxp_reader_u8(&self->code));
        return true;
    case DW_OP_drop:
        cxp_formula_free(pop(self).formula);
        return true;
    case DW_OP_swap:
    case DW_OP_rot:
        rotate(self, opcode == DW_OP_swap ? 2 : 3);
        return true;
    case DW_OP_deref:
    case DW_OP_deref_size:
        load(self, opcode == DW_OP_deref ? 8 : cxp_reader_u8(&self->code));
        return true;
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        load(self, cxp_reader_u8(&self->code));
        convert(self, cxp_reader_uleb(&self->code));
        return true;
    default:
        return opcode == DW_OP_nop;
    }
}

static bool run_push(Machine *self, uint8_t opcode)
{
    CxpReader *code = &self->code;
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(self, CXP_OP_CONSTANT, opcode - DW_OP_lit0);
        return true;
    case DW_OP_const1u ... DW_OP_const8s:
        push_constant(self, opcode);
        return true;
    case DW_OP_constu:
    case DW_OP_consts:
        push(self, CXP_OP_CONSTANT, cxp_reader_leb(code, opcode == DW_OP_consts));
        return true;
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        push_typed_constant(self);
        return true;
    case DW_OP_addr:
        push(self, CXP_OP_ADDRESS, cxp_reader_u64(code));
        return true;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        push_indexed(self, CXP_OP_ADDRESS);
        return true;
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        push_indexed(self, CXP_OP_CONSTANT);
        return true;
    case DW_OP_breg0 ... DW_OP_breg31:
    case DW_OP_bregx: {
        uint64_t number = opcode == DW_OP_bregx ? cxp_reader_uleb(code) : (uint64_t)opcode - DW_OP_breg0;
        push_register(self, number, cxp_reader_sleb(code));
        return true;
    }
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        push(self, CXP_OP_REGISTER, cxp_reader_uleb(code));
        convert(self, cxp_reader_uleb(code));
        return true;
    case DW_OP_fbreg:
        push_from_frame(self, self->context->frame_base, cxp_reader_sleb(code));
        return true;
    case DW_OP_call_frame_cfa:
        push_from_frame(self, self->context->cfa, 0);
        return true;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        push_entry_value(self);
        return true;
    default:
        return false;
    }
}

/* The operations that say what kind of piece this is. */
static bool run_description(Machine *self, uint8_t opcode)
{
    CxpReader *code = &self->code;
    switch (opcode) {
    case DW_OP_reg0 ... DW_OP_reg31:
    case DW_OP_regx:
        push(self, CXP_OP_REGISTER, opcode == DW_OP_regx ? cxp_reader_uleb(code) : (uint64_t)opcode - DW_OP_reg0);
        set_kind(self, CXP_PIECE_NUMBER);
        return true;
    case DW_OP_stack_value:
        set_kind(self, CXP_PIECE_NUMBER);
        return true;
    case DW_OP_implicit_value:
        take_bytes(self);
        return true;
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        self->piece.target_die = cxp_reader_uint(code, self->context->offset_size);
        self->piece.target_offset = cxp_reader_sleb(code);
        set_kind(self, CXP_PIECE_POINTER);
        return true;
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        fail(self, "is thread-local, and a probe cannot read the thread pointer. Probe a line where a copy of it, or "
                   "its address, is in a variable");
        return true;
    case DW_OP_GNU_parameter_ref:
        cxp_reader_u32(code);
        fail_as(self, CXP_PIECE_LOST, "is not passed to this optimised copy of the function");
        return true;
    default:
        return false;
    }
}

static void watch_slot_address(Machine *self, uint8_t opcode)
{
    uint64_t registers = self->context->slot_registers;
    if (opcode == DW_OP_stack_value && self->slot_steps > 1)
        fail_as(self, CXP_PIECE_LOST,
                "is computed from a stack slot, which Clang can describe wrongly. Fetch what it is computed from");
    if (opcode == DW_OP_fbreg ||
        (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31 && registers >> (opcode - DW_OP_breg0) & 1))
        self->slot_steps += registers != 0;
    else if (opcode == DW_OP_deref || opcode == DW_OP_deref_size || opcode == DW_OP_piece || opcode == DW_OP_bit_piece)
        self->slot_steps = 0;
    else if (self->slot_steps)
        self->slot_steps++;
}

static void run(Machine *self, uint8_t opcode)
{
    watch_slot_address(self, opcode);
    if (opcode == DW_OP_piece || opcode == DW_OP_bit_piece) {
        uint64_t size = cxp_reader_uleb(&self->code);
        uint64_t offset = opcode == DW_OP_bit_piece ? cxp_reader_uleb(&self->code) : 0;
        if (size > UINT32_MAX || offset > UINT32_MAX)
            cxp_reader_fail(&self->code);
        end_piece(self, opcode == DW_OP_piece ? size * 8 : size, offset);
    } else if (opcode == DW_OP_GNU_uninit) {
        /* GCC's guess, and made of parameters too. The location is as good as any other. */
    } else if (run_push(self, opcode) || run_description(self, opcode) || run_stack_operation(self, opcode) ||
               run_arithmetic(self, opcode)) {
        self->has_begun = true;
    } else {
        /* A branch, a call or an operation of unknown length: nothing after it can be read. */
        fail(self, too_complex);
        self->has_begun = true;
        self->code.at = self->code.end;
    }
}

CxpLocation *cxp_expression_evaluate(CxpBytes expression, const CxpExpressionContext *context)
{
    Machine self = {.context = context,
                    .code = cxp_reader_at(expression, 0),
                    .piece.kind = CXP_PIECE_MEMORY,
                    .location = cxp_location_begin()};
    if (context->object)
        push_from_frame(&self, context->object, 0);
    while (cxp_reader_left(&self.code) && self.location->len < MAX_PIECES)
        run(&self, cxp_reader_u8(&self.code));
    if (self.has_begun || !self.location->len)
        end_piece(&self, CXP_ALL_BITS, 0);
    if (!self.has_lost_operand)
        return self.location;
    g_array_unref(self.location);
    return cxp_location_lost("is optimised out here");
}

uint64_t cxp_location_registers(const CxpLocation *self)
{
    uint64_t registers = 0;
    for (guint i = 0; i < self->len; i++)
        if (cxp_location_piece(self, i)->formula)
            registers |= cxp_formula_registers(cxp_location_piece(self, i)->formula);
    return registers;
}
