/* Finds the functions whose call of themselves the optimiser has turned into a loop. */
#pragma once
#include "site/findings.h"

/* Gives a caveat to the entries or exits of each, which only the outermost call passes. */
bool cxp_self_calls_mark(CxpFindings *findings, GError **error);
