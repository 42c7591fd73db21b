/* Which of a few instructions control comes to first. A walk from the entry tells, but a function with thousands of
 * inlined copies cannot afford one for each: these look only around the instructions that are asked about. */
#pragma once
#include "code/flow.h"

/* Calls @visit for each of @targets, which holds uint32_t, that a way from @source leads to before any other of them.
 * Its result is not used. */
void cxp_flow_visit_firsts(CxpFlow *flow, CxpFlowSource source, const GArray *targets, CxpFlowVisitor visit,
                           void *data);
/* Those of @targets that @source leads to, in the order in which a walk from there comes to them. */
GArray *cxp_flow_in_walk_order(CxpFlow *flow, CxpFlowSource source, const GArray *targets);
