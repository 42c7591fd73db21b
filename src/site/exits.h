/* The sites of %return: the instructions by which a function is left. The kernel's own return probe swaps the return
 * address, which aborts a program when an exception passes, so it is used only for C, or when asked for. */
#pragma once
#include "site/findings.h"

void cxp_exits_find(CxpFindings *findings, const CxpMatches *matches, bool needs_result);
