/* From what a user calls a program, or from a process, to the files to open. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

/* An array of CxxprobeTarget, never empty. */
GArray *cxp_targets_find(const CxxprobeTargetQuery *query, GError **error);
void cxp_target_clear(CxxprobeTarget *target);
