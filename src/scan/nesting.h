/* Finds a DIE's parent. DWARF links only downwards, so the search starts at an ancestor, and walks each list of
 * children on the way only once. Threads may share it. */
#pragma once
#include "scan/unit.h"

typedef struct CxpNesting CxpNesting;

CxpNesting *cxp_nesting_new(void);
void cxp_nesting_free(CxpNesting *self);

/* Offsets are from the start of the loaded @unit. 0 unless the DIE is under @ancestor. */
uint32_t cxp_nesting_parent(CxpNesting *self, const CxpUnit *unit, uint32_t ancestor, uint32_t die_offset);
/* The children of a DIE, as offsets. */
GArray *cxp_nesting_children(CxpDieAddress die);
