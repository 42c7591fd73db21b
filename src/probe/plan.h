/* From specs to named events, each with the sites that share its fields. No kernel is asked. */
#pragma once
#include "probe/events.h"

/* Sets @failures[i] for each request that fails, and returns the events of the others. The requests' own errors are
 * left alone. */
CxpEvents *cxp_plan(const CxxprobeRequest *requests, size_t count, const CxxprobeResolveOptions *options,
                    GError **failures);
