/* An optimiser drops the stores that nothing reads, and the debug info still gives the variable its stack slot. This
 * looks at which bytes of its frame a function uses at all. */
#pragma once
#include "probe/scene.h"

/* Whether the site's host may put something into the @size bytes at @cfa_offset, which are part of the variable that
 * starts at @variable_offset: it stores or loads some of them, or it takes an address from which to reach them. */
bool cxp_frame_use_fills(const CxpScene *scene, int64_t variable_offset, int64_t cfa_offset, unsigned size);
