/* x86-64's user shadow stacks. Some kernels change the ordinary stack alone when they run a probed call (before 7.2) or
 * swap a return address (before 6.11), and the process is killed at its next ret. */
#pragma once
#include "site/findings.h"

/* Whether that would happen here: the running kernel is one of those, and a process has a shadow stack, or our
 * environment asks glibc for one. That takes a look at each process, so ask only about a site that is in question. */
bool cxp_shadow_stacks_forbid_calls(CxpProgram *program);
/* UNSUPPORTED if it would with a probe of either kind. */
bool cxp_shadow_stacks_check(CxpProgram *program, bool is_on_call, bool is_uretprobe, GError **error);
/* Moves such sites off their calls, or makes misses of them. False for one that must not move. */
bool cxp_shadow_stacks_protect(CxpFindings *findings, GError **error);
