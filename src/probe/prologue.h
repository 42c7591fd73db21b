/* Unoptimised code describes a parameter by a stack slot that its prologue has yet to fill. These are the two ways to
 * the value, for a site that is at_entry. */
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

/* Moves @site to the first place at or after @addr that runs exactly once for each call. False if there is none. */
bool cxp_prologue_move_site(CxpProgram *program, CxpSite *site, uint64_t addr);
