/* Walks over a call graph's nodes without recursion: stacks can be very deep. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeCallGraph, cxxprobe_call_graph_free)

/* The node that follows @node and all below it, parents before children; NULL at the end. */
static inline const CxxprobeCallNode *cli_node_after(const CxxprobeCallNode *node)
{
    while (node && !node->next)
        node = node->parent;
    return node ? node->next : NULL;
}

/* The same, but it goes down first. */
static inline const CxxprobeCallNode *cli_node_next(const CxxprobeCallNode *node)
{
    return node->child ? node->child : cli_node_after(node);
}

/* Fills @path with the nodes from @node up to the root, which is left out. */
static inline void cli_node_path(const CxxprobeCallNode *node, GPtrArray *path)
{
    g_ptr_array_set_size(path, 0);
    for (; node->parent; node = node->parent)
        g_ptr_array_add(path, (void *)node);
}
