/* From a DWARF expression to where the parts of an object are. It works on bytes alone, and trusts none of them. */
#pragma once
#include "base/reader.h"
#include "dwarf/formula.h"

#define CXP_ALL_BITS UINT64_MAX

typedef enum CxpPieceKind {
    CXP_PIECE_LOST,       /* optimised out */
    CXP_PIECE_UNREADABLE, /* it exists, but no formula gives it */
    CXP_PIECE_MEMORY,     /* at the address that @formula gives */
    CXP_PIECE_NUMBER,     /* it is what @formula gives: a register, a constant or a computation */
    CXP_PIECE_BYTES,      /* the constant @bytes */
    CXP_PIECE_POINTER,    /* a pointer that is gone, to @target_offset bytes into the variable at @target_die */
} CxpPieceKind;

typedef struct CxpPiece {
    CxpPieceKind kind;
    uint64_t bit_size;   /* or CXP_ALL_BITS */
    uint64_t bit_offset; /* where it starts in that memory or number */
    const char *reason;  /* if lost or unreadable, what follows the name: "is optimised out here". Static */
    CxpFormula *formula;
    CxpBytes bytes;
    uint64_t target_die; /* an offset in .debug_info */
    int64_t target_offset;
} CxpPiece;

/* CxpPiece, from the object's first bit on. Never empty. */
typedef GArray CxpLocation;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpLocation, g_array_unref)

/* The location of one piece, whose formula it takes over. */
CxpLocation *cxp_location_new(CxpPiece piece);
CxpLocation *cxp_location_in_memory(CxpFormula *address);
CxpLocation *cxp_location_lost(const char *reason);
/* An empty one, to append pieces to. */
CxpLocation *cxp_location_begin(void);

static inline CxpPiece *cxp_location_piece(const CxpLocation *self, size_t index)
{
    return &g_array_index(self, CxpPiece, index);
}

/* Makes it a lost piece of the same size. */
void cxp_piece_lose(CxpPiece *self, const char *reason);

static inline bool cxp_piece_uses(const CxpPiece *self, uint64_t registers)
{
    return self->formula && (cxp_formula_registers(self->formula) & registers);
}

/* As cxp_formula_registers(), of all its pieces. */
uint64_t cxp_location_registers(const CxpLocation *self);

/* What an expression may refer to. Whatever is left zero makes the pieces that need it unreadable. */
typedef struct CxpExpressionContext {
    uint8_t offset_size;
    CxpBytes addresses; /* the unit's part of .debug_addr */
    const CxpFormula *frame_base, *cfa;
    const CxpFormula *object; /* pushed first, for the location of a member */
    uint64_t entry_registers; /* a bit for each register that is as it was when the function was entered */
    /* For LLVM's output, a bit for each register that stack slots are counted from. LLVM 14 leaves out the load of a
     * spilled operand, so what it computes from such an address is lost. */
    uint64_t slot_registers;
    /* The width and sign of the integer type at an offset in the unit. False for other types. */
    bool (*integer_type)(void *data, uint64_t die_offset, unsigned *bit_size, bool *is_signed);
    void *data;
} CxpExpressionContext;

/* Never fails: damage gives an unreadable piece. The result may point into @expression. */
CxpLocation *cxp_expression_evaluate(CxpBytes expression, const CxpExpressionContext *context);
