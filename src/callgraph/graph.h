/* A tree of merged stacks. Two frames are one node if they have the same name and kind, and the same path leads there.
 */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

typedef CxxprobeCallGraph CxpCallGraph;

CxpCallGraph *cxp_call_graph_new(void);
void cxp_call_graph_free(CxpCallGraph *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpCallGraph, cxp_call_graph_free)

/* A stack is added by stepping down from NULL, which stands for the root, and then ending it. */
CxxprobeCallNode *cxp_call_graph_step(CxpCallGraph *self, CxxprobeCallNode *from, const char *name,
                                      CxxprobeCodeKind kind, CxxprobeCount count);
void cxp_call_graph_end(CxpCallGraph *self, CxxprobeCallNode *end, CxxprobeCount count);

/* These are the calls of the public header, which describes them. */
void cxp_call_graph_add(CxpCallGraph *self, const char *thread, const CxxprobeStack *stack);
const CxxprobeCallNode *cxp_call_graph_root(CxpCallGraph *self);

static inline void cxp_count_add(CxxprobeCount *sum, CxxprobeCount more)
{
    sum->samples += more.samples;
    sum->period += more.period;
}
