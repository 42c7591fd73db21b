/* What other code of the same file a stretch of code calls, or takes the address of, also through the PLT and GOT.
 * Both are empty on an architecture whose instructions we cannot read. */
#pragma once
#include "program/program.h"

typedef struct CxpCall {
    uint64_t from, to; /* @to is 0 if it is not known */
} CxpCall;

/* The calls and jumps in @ranges (CxpRange) that leave them, as CxpCall. */
GArray *cxp_references_calls(CxpProgram *program, const GArray *ranges);
/* Just where they go, as uint64_t. */
GArray *cxp_references_callees(CxpProgram *program, const GArray *ranges);
/* The addresses of code outside @ranges that they put into a register, as uint64_t. */
GArray *cxp_references_taken(CxpProgram *program, const GArray *ranges);
/* Where the code in @range jumps to, if that is the first thing it does; else 0. The PLT is not followed. */
uint64_t cxp_references_first_jump(CxpProgram *program, CxpRange range);

bool cxp_addresses_hold(const GArray *addresses, uint64_t addr);
