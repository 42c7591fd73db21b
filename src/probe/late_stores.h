/* An optimiser schedules a store after the start of the next statement, and the debug info does not say so: memory
 * still has the old value at the site. This finds such stores between the site and the next branch or call. */
#pragma once
#include "probe/scene.h"

/* Whether some of the @size bytes at @address are written only after the site, by code that comes before it in the
 * source. */
bool cxp_late_stores_touch(CxpScene *scene, const CxpFormula *address, unsigned size);
