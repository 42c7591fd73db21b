/* DWARF location expressions, as bare bytes. */
#include "dwarf/expression.h"
#include "support/support.h"

static bool integer_type(void *data G_GNUC_UNUSED, uint64_t die_offset, unsigned *size, bool *is_signed)
{
    *size = 1U << die_offset % 4;
    *is_signed = die_offset & 4;
    return !(die_offset & 8);
}

/* Each step must find its operands, and one number must be left. */
static void check_formula(const CxpFormula *formula)
{
    unsigned depth = 0;
    for (guint i = 0; i < formula->len; i++) {
        unsigned operands = cxp_operation_operands(cxp_formula_step(formula, i).operation);
        g_assert(depth >= operands);
        depth = depth - operands + 1;
    }
    g_assert(depth == 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t addresses[24] = {1, [8] = 2, [16] = 3};
    g_autoptr(CxpFormula) base = cxp_formula_offset(cxp_formula_new(CXP_OP_REGISTER, 7), 16);
    const CxpExpressionContext contexts[] = {
        {.offset_size = 8},
        {4, {addresses, sizeof addresses}, base, base, base, 0xff, 0xc0, integer_type, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(contexts); i++) {
        g_autoptr(CxpLocation) location = cxp_expression_evaluate((CxpBytes){data, size}, &contexts[i]);
        g_assert(location->len > 0);
        for (guint number = 0; number < location->len; number++) {
            const CxpPiece *piece = cxp_location_piece(location, number);
            if (piece->kind == CXP_PIECE_MEMORY || piece->kind == CXP_PIECE_NUMBER)
                check_formula(piece->formula);
            else if (piece->kind == CXP_PIECE_BYTES)
                g_free(g_memdup2(piece->bytes.data, piece->bytes.size));
        }
    }
    return 0;
}
