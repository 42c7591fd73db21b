/* Unoptimised code describes a parameter by a stack slot that its prologue has yet to fill. This finds the value
 * at a site that is at_entry. */
#pragma once
#include "probe/site.h"

/* Where bytes are at a function's entry. */
typedef struct CxpOrigin {
    uint8_t reg;        /* in its low bytes; or CXP_NO_REGISTER if they are on the stack, */
    int64_t cfa_offset; /* this far from the CFA */
} CxpOrigin;

/* Follows the prologue's moves, to tell where the @size bytes that it leaves at @offset from @base came from. @base
 * is the stack or frame pointer as the prologue leaves it, or CXP_NO_REGISTER for the CFA. The site can then stay
 * where it is, which works even if a loop starts right after the last store. */
bool cxp_prologue_find_origin(CxpProgram *program, const CxpSite *site, uint8_t base, int64_t offset, unsigned size,
                              CxpOrigin *origin);
