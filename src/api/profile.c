#include "callgraph/graph.h"

CxxprobeCallGraph *cxxprobe_call_graph_new(void)
{
    return cxp_call_graph_new();
}

void cxxprobe_call_graph_free(CxxprobeCallGraph *graph)
{
    cxp_call_graph_free(graph);
}

void cxxprobe_call_graph_add(CxxprobeCallGraph *graph, const char *thread, const CxxprobeStack *stack)
{
    cxp_call_graph_add(graph, thread, stack);
}

const CxxprobeCallNode *cxxprobe_call_graph_root(CxxprobeCallGraph *graph)
{
    return cxp_call_graph_root(graph);
}
