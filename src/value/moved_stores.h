/* An optimiser schedules a store after the start of the next statement, or before the start of its own, and the debug
 * info does not say so: memory has another value at the site than the source has. This finds such stores between the
 * site and the nearest branch or call on either side. */
#pragma once
#include "value/scene.h"

/* Whether some of the @size bytes at @address are written on the wrong side of the site. */
bool cxp_moved_stores_touch(CxpScene *scene, const CxpFormula *address, unsigned size);
