/* A compiler that sees all callers of a function drops a result that none of them needs, and the debug info does not
 * say so. This looks in the code for proof that it is still there. */
#pragma once
#include "value/scene.h"

#define CXP_RESULT_MAY_BE_DROPPED \
    "may have been optimised out: no caller of this local function is seen to use it. Probe the line that returns"

/* Whether the scene's function is known to return something in each of @registers, a set of CXP_REGISTER_BIT. */
bool cxp_result_is_kept(const CxpScene *scene, uint64_t registers);
