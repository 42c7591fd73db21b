#include "dwarf/formula.h"

static CxpFormula *append(CxpFormula *self, CxpOperation operation, uint64_t number)
{
    CxpStep step = {operation, number};
    return g_array_append_val(self, step);
}

static CxpFormula *append_all(CxpFormula *self, const CxpFormula *more)
{
    return g_array_append_vals(self, more->data, more->len);
}

static CxpFormula *replace(CxpFormula *self, const CxpFormula *other)
{
    return append_all(g_array_set_size(self, 0), other);
}

static CxpStep *last_step(CxpFormula *self)
{
    return &g_array_index(self, CxpStep, self->len - 1);
}

CxpFormula *cxp_formula_new(CxpOperation operation, uint64_t number)
{
    return append(g_array_new(false, false, sizeof(CxpStep)), operation, number);
}

CxpFormula *cxp_formula_copy(const CxpFormula *self)
{
    return self ? append_all(g_array_new(false, false, sizeof(CxpStep)), self) : NULL;
}

void cxp_formula_free(CxpFormula *self)
{
    if (self)
        g_array_unref(self);
}

unsigned cxp_operation_operands(CxpOperation operation)
{
    if (operation < CXP_OP_OFFSET)
        return 0;
    if (operation < CXP_OP_ADD)
        return 1;
    return operation < CXP_OP_SELECT ? 2 : 3;
}

uint64_t cxp_operation_apply(CxpOperation operation, uint64_t left, uint64_t right)
{
    switch (operation) {
    case CXP_OP_ADD:
        return left + right;
    case CXP_OP_SUBTRACT:
        return left - right;
    case CXP_OP_MULTIPLY:
        return left * right;
    case CXP_OP_AND:
        return left & right;
    case CXP_OP_OR:
        return left | right;
    case CXP_OP_XOR:
        return left ^ right;
    case CXP_OP_SHIFT_LEFT:
        return left << (right % 64);
    case CXP_OP_SHIFT_RIGHT:
        return left >> (right % 64);
    case CXP_OP_SHIFT_RIGHT_SIGNED:
        return (uint64_t)((int64_t)left >> (right % 64));
    case CXP_OP_EQUAL:
        return left == right;
    case CXP_OP_LESS_SIGNED:
        return (int64_t)left < (int64_t)right;
    default:
        g_assert_not_reached();
    }
}

CxpFormula *cxp_formula_offset(CxpFormula *self, uint64_t offset)
{
    CxpStep *last = last_step(self);
    if (last->operation != CXP_OP_CONSTANT && last->operation != CXP_OP_ADDRESS && last->operation != CXP_OP_OFFSET)
        return offset ? append(self, CXP_OP_OFFSET, offset) : self;
    last->number += offset;
    if (last->operation == CXP_OP_OFFSET && !last->number)
        g_array_set_size(self, self->len - 1);
    return self;
}

CxpFormula *cxp_formula_load(CxpFormula *self, unsigned size)
{
    return append(self, CXP_OP_LOAD, size);
}

CxpFormula *cxp_formula_combine_constant(CxpFormula *self, CxpOperation operation, uint64_t right)
{
    uint64_t left = 0;
    if (cxp_formula_as_constant(self, &left)) {
        last_step(self)->number = cxp_operation_apply(operation, left, right);
        return self;
    }
    if (operation == CXP_OP_ADD || operation == CXP_OP_SUBTRACT)
        return cxp_formula_offset(self, operation == CXP_OP_ADD ? right : -right);
    bool is_shift = operation >= CXP_OP_SHIFT_LEFT && operation <= CXP_OP_SHIFT_RIGHT_SIGNED;
    if ((is_shift && right == 0) || (operation == CXP_OP_AND && right == UINT64_MAX))
        return self;
    return append(append(self, CXP_OP_CONSTANT, right), operation, 0);
}

CxpFormula *cxp_formula_combine(CxpFormula *self, CxpOperation operation, const CxpFormula *right)
{
    uint64_t number = 0;
    if (cxp_formula_as_constant(right, &number))
        return cxp_formula_combine_constant(self, operation, number);
    if (operation == CXP_OP_ADD && cxp_formula_as_constant(self, &number))
        return cxp_formula_offset(replace(self, right), number);
    return append(append_all(self, right), operation, 0);
}

CxpFormula *cxp_formula_select(CxpFormula *self, const CxpFormula *if_set, const CxpFormula *if_clear)
{
    uint64_t condition = 0;
    if (cxp_formula_as_constant(self, &condition))
        return replace(self, condition ? if_set : if_clear);
    return append(append_all(append_all(self, if_set), if_clear), CXP_OP_SELECT, 0);
}

CxpFormula *cxp_formula_extract(CxpFormula *self, unsigned bit_offset, unsigned bit_size, bool is_signed)
{
    g_assert(bit_size > 0 && bit_offset + bit_size <= 64);
    if (!is_signed) {
        cxp_formula_combine_constant(self, CXP_OP_SHIFT_RIGHT, bit_offset);
        return cxp_formula_combine_constant(self, CXP_OP_AND, UINT64_MAX >> (64 - bit_size));
    }
    cxp_formula_combine_constant(self, CXP_OP_SHIFT_LEFT, 64 - bit_offset - bit_size);
    return cxp_formula_combine_constant(self, CXP_OP_SHIFT_RIGHT_SIGNED, 64 - bit_size);
}

/* How many low bits the last two steps leave as they were; 0 if they are no operation with a constant. */
static unsigned bits_kept(const CxpFormula *self, unsigned *steps)
{
    if (self->len < 3 || cxp_formula_step(self, self->len - 2).operation != CXP_OP_CONSTANT)
        return 0;
    CxpOperation operation = cxp_formula_step(self, self->len - 1).operation;
    uint64_t number = cxp_formula_step(self, self->len - 2).number;
    *steps = 2;
    if (operation == CXP_OP_AND)
        return ~number ? (unsigned)__builtin_ctzll(~number) : 64;
    if ((operation != CXP_OP_SHIFT_RIGHT && operation != CXP_OP_SHIFT_RIGHT_SIGNED) || self->len < 5 || number >= 64)
        return 0;
    CxpStep count = cxp_formula_step(self, self->len - 4);
    bool undoes_shift = cxp_formula_step(self, self->len - 3).operation == CXP_OP_SHIFT_LEFT &&
                        count.operation == CXP_OP_CONSTANT && count.number == number;
    *steps = 4;
    return undoes_shift ? 64 - (unsigned)number : 0;
}

CxpFormula *cxp_formula_narrow(CxpFormula *self, unsigned bit_size)
{
    for (unsigned steps = 0; bits_kept(self, &steps) >= MAX(bit_size, 1);)
        g_array_set_size(self, self->len - steps);
    return self;
}

bool cxp_formula_equal(const CxpFormula *self, const CxpFormula *other)
{
    if (!self || !other || self->len != other->len)
        return self == other;
    for (guint i = 0; i < self->len; i++) {
        CxpStep a = cxp_formula_step(self, i), b = cxp_formula_step(other, i);
        if (a.operation != b.operation || a.number != b.number)
            return false;
    }
    return true;
}

bool cxp_formula_as_constant(const CxpFormula *self, uint64_t *number)
{
    *number = cxp_formula_step(self, 0).number;
    return self->len == 1 && cxp_formula_step(self, 0).operation == CXP_OP_CONSTANT;
}

bool cxp_formula_as_register(const CxpFormula *self, uint64_t *number, int64_t *offset)
{
    bool has_offset = self->len == 2 && cxp_formula_step(self, 1).operation == CXP_OP_OFFSET;
    *number = cxp_formula_step(self, 0).number;
    *offset = has_offset ? (int64_t)cxp_formula_step(self, 1).number : 0;
    return cxp_formula_step(self, 0).operation == CXP_OP_REGISTER && (self->len == 1 || has_offset);
}

bool cxp_formula_uses(const CxpFormula *self, CxpOperation operation)
{
    for (guint i = 0; i < self->len; i++)
        if (cxp_formula_step(self, i).operation == operation)
            return true;
    return false;
}

uint64_t cxp_formula_registers(const CxpFormula *self)
{
    uint64_t registers = 0;
    for (guint i = 0; i < self->len; i++)
        if (cxp_formula_step(self, i).operation == CXP_OP_REGISTER)
            registers |= UINT64_C(1) << MIN(cxp_formula_step(self, i).number, 63);
    return registers;
}

bool cxp_formula_is_within_limits(const CxpFormula *self)
{
    unsigned depth = 0;
    for (guint i = 0; i < self->len && depth <= CXP_MAX_FORMULA_DEPTH; i++)
        depth = depth + 1 - cxp_operation_operands(cxp_formula_step(self, i).operation);
    return self->len <= CXP_MAX_FORMULA_STEPS && depth <= CXP_MAX_FORMULA_DEPTH;
}
