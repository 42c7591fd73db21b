/* Why a name has no instance, and what to try instead. */
#pragma once
#include "program/find.h"

/* Sets @error, as a rule to ABSENT, for @matches that cxp_find() gave without an instance. Returns false. */
bool cxp_explain_no_match(CxpProgram *program, const CxpQuery *query, const CxpMatches *matches, GError **error);
/* Before a search whose miss would be explained. It only saves time. */
bool cxp_explain_prepare(CxpProgram *program, const CxpPattern *pattern, GError **error);
