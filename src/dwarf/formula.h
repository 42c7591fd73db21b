/* How to compute a 64-bit number from the registers and the memory of a thread, on any processor.
 *
 * A formula is a GArray of CxpStep in postfix order: each step pops its operands and pushes one number, and one number
 * is left at the end. The functions that add to it fold constants, so that a register plus offsets stays just that. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* No value that is handed out has a longer formula, or one that holds more numbers at a time. */
#define CXP_MAX_FORMULA_STEPS 96
#define CXP_MAX_FORMULA_DEPTH 16
/* Of a register, a pointer and a slot of the stack. */
#define CXP_WORD_BYTES 8

typedef enum CxpOperation {
    /* No operand. */
    CXP_OP_REGISTER, /* .number is DWARF's */
    CXP_OP_CONSTANT,
    CXP_OP_ADDRESS, /* where the link-time address .number is in the running program */
    /* One. */
    CXP_OP_OFFSET, /* adds .number */
    CXP_OP_LOAD,   /* .number bytes (1, 2, 4 or 8), extended with zeros. It may fault */
    /* Two: the left one was pushed first. Shifts take their count modulo 64, and comparisons give 0 or 1. */
    CXP_OP_ADD,
    CXP_OP_SUBTRACT,
    CXP_OP_MULTIPLY,
    CXP_OP_AND,
    CXP_OP_OR,
    CXP_OP_XOR,
    CXP_OP_SHIFT_LEFT,
    CXP_OP_SHIFT_RIGHT,
    CXP_OP_SHIFT_RIGHT_SIGNED,
    CXP_OP_EQUAL,
    CXP_OP_LESS_SIGNED,
    /* Three: the second if the first is not 0, else the third. All three are computed. */
    CXP_OP_SELECT,
} CxpOperation;

typedef struct CxpStep {
    CxpOperation operation;
    uint64_t number;
} CxpStep;

typedef GArray CxpFormula;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpFormula, g_array_unref)

/* A formula of one step without operands. */
CxpFormula *cxp_formula_new(CxpOperation operation, uint64_t number);
CxpFormula *cxp_formula_copy(const CxpFormula *self);
void cxp_formula_free(CxpFormula *self);

static inline CxpStep cxp_formula_step(const CxpFormula *self, size_t index)
{
    return g_array_index(self, CxpStep, index);
}

unsigned cxp_operation_operands(CxpOperation operation);
/* The result of an operation of two operands. */
uint64_t cxp_operation_apply(CxpOperation operation, uint64_t left, uint64_t right);

/* These change @self in place, and return it. */
CxpFormula *cxp_formula_offset(CxpFormula *self, uint64_t offset);
CxpFormula *cxp_formula_load(CxpFormula *self, unsigned size);
CxpFormula *cxp_formula_combine(CxpFormula *self, CxpOperation operation, const CxpFormula *right);
CxpFormula *cxp_formula_combine_constant(CxpFormula *self, CxpOperation operation, uint64_t right);
CxpFormula *cxp_formula_select(CxpFormula *self, const CxpFormula *if_set, const CxpFormula *if_clear);
/* Keeps @bit_size bits from @bit_offset up, and extends them with their sign or with zeros. */
CxpFormula *cxp_formula_extract(CxpFormula *self, unsigned bit_offset, unsigned bit_size, bool is_signed);
/* Drops the last steps as long as they change none of the low @bit_size bits. */
CxpFormula *cxp_formula_narrow(CxpFormula *self, unsigned bit_size);

bool cxp_formula_equal(const CxpFormula *self, const CxpFormula *other);
bool cxp_formula_as_constant(const CxpFormula *self, uint64_t *number);
/* Whether it is a register plus a constant, which may be 0. */
bool cxp_formula_as_register(const CxpFormula *self, uint64_t *number, int64_t *offset);
bool cxp_formula_uses(const CxpFormula *self, CxpOperation operation);
/* Bit N for register N. Bit 63 stands for all from 63 up. */
uint64_t cxp_formula_registers(const CxpFormula *self);
bool cxp_formula_is_within_limits(const CxpFormula *self);
