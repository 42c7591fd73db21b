/* Moves probes at the starts of functions on to an instruction that the kernel emulates, where a hit costs a tenth.
 * Only now is it known which registers a point reads, and so which instructions it can be moved over. */
#pragma once
#include "live/record.h"

/* @points holds CxpPoint, with all their reads. No count, value or order of hits changes. */
void cxp_points_take_shortcuts(GArray *points);
