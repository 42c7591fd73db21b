/* The C and C++ runtime, which every program loads. Its debug info takes longer to read than most programs' own, and
 * its private functions are seldom what a name means. */
#pragma once
#include "probe/resolve.h"

bool cxp_is_runtime(const CxpProgram *program);
/* Whether @program is part of the runtime, and exports nothing that @spec may mean. */
bool cxp_runtime_can_be_passed_over(const CxpProgram *program, const CxpSpec *spec);
