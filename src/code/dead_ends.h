/* Calls that never come back: those of the C and C++ runtime that throw or end the program, through x86-64's PLT. What
 * follows one is some other block, or a landing pad. */
#pragma once
#include "code/flow.h"

/* Sets @is_dead_end, by instruction, for each of them. */
void cxp_dead_ends_find(const CxpFlow *flow, bool *is_dead_end);
