/* Typedefs and namespace aliases as scopes, as in json::parse. No function's name has them, but the debug info does. */
#pragma once
#include "name/pattern.h"
#include "program/program.h"

/* Sets *@expanded to @pattern with its innermost alias spelled out, or to NULL if it has none. AMBIGUOUS if that stands
 * for several scopes. It may take a pass over all units. */
bool cxp_scope_aliases_expand(CxpProgram *program, const CxpPattern *pattern, CxpPattern **expanded, GError **error);
