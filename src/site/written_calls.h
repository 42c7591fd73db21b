/* When Clang turns a function's call of itself into a loop, the debug info is that of a loop. Only the source tells. */
#pragma once
#include "site/host_lines.h"

/* Whether @text, the source of the out-of-line function @body, has a call of its own name of which its code has none.
 */
bool cxp_written_self_call_is_gone(CxpFindings *findings, const CxpInstance *body);
