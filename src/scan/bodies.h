/* The code in one unit: every function body and inlined copy, found in one pass over its raw bytes. */
#pragma once
#include "scan/unit.h"

#define CXP_NO_PARENT UINT32_MAX

typedef struct CxpBody {
    uint32_t die_offset; /* from the start of the unit */
    uint32_t parent;     /* for an inlined copy, the index of the body it is in; else CXP_NO_PARENT */
    /* What the walk saw of these references as it passed, to spare a second look; 0 says nothing. */
    uint32_t origin, specification;
} CxpBody;

/* The DW_TAG_subprogram and DW_TAG_inlined_subroutine DIEs that have addresses, as CxpBody, in the unit's order.
 * So the copies inside a function follow it. Threads may each do a unit at once. */
GArray *cxp_bodies_scan(CxpUnit *unit, GError **error);
/* The same, in place of what @bodies holds. @definitions likewise gets the functions without addresses. */
bool cxp_bodies_collect(CxpUnit *unit, GArray *bodies, GArray *definitions, GError **error);
