/* An optimiser drops the stores that nothing reads, or moves them to the one path that does, and the debug info still
 * gives the variable its stack slot. This looks at which bytes of its frame a function uses on the way to a site. */
#pragma once
#include "probe/scene.h"

/* Whether code before the site may have put something into the @size bytes at @cfa_offset, of the variable that starts
 * at @variable_offset: it stores or loads some of them, or it takes an address from which to reach them. */
bool cxp_frame_use_fills(const CxpScene *scene, int64_t variable_offset, int64_t cfa_offset, unsigned size);
