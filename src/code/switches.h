/* Finds the jump tables of switch statements, by the instructions that compilers put before the jump. */
#pragma once
#include "code/flow.h"

typedef struct CxpEdge {
    uint32_t from, to;
} CxpEdge;

/* Appends a CxpEdge for each case, and sets @is_switch at the index of each jump. A table that cannot be read, as on
 * aarch64, has no edges. */
void cxp_switches_find(const CxpFlow *flow, GArray *edges, bool *is_switch);
