/* An optimiser drops the stores that nothing reads, or moves them to the one path that does, and the debug info still
 * gives the variable its stack slot. This looks at which bytes of its frame a function fills on the way to a site. */
#pragma once
#include "value/description.h"

/* Loses the parts of @said that are on the stack, where the code has not filled them. */
void cxp_frame_use_check(const CxpScene *scene, const CxpVariable *variable, CxpDescription *said);
