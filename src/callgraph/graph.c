#include "callgraph/graph.h"

#include "base/range.h"
#include <string.h>

#define RECENT_NAMES 1021
#define ONE_SAMPLE ((CxxprobeCount){1, 1})

struct CxxprobeCallGraph {
    CxxprobeCallNode root;
    GHashTable *nodes; /* all but the root, by parent, name and kind */
    GStringChunk *names;
    /* Template names are long, and hashing them would take most of the time. So the copy of a name is first sought by
     * the address that it came from. */
    const char *recent_names[RECENT_NAMES];
};

static guint hash_node(const void *key)
{
    const CxxprobeCallNode *node = key;
    return g_direct_hash(node->parent) * 31 + g_direct_hash(node->name) * 7 + node->kind;
}

static gboolean nodes_equal(const void *a, const void *b)
{
    const CxxprobeCallNode *one = a, *other = b;
    return one->parent == other->parent && one->name == other->name && one->kind == other->kind;
}

CxpCallGraph *cxp_call_graph_new(void)
{
    CxpCallGraph *self = g_new0(CxpCallGraph, 1);
    self->root = (CxxprobeCallNode){.name = "all", .kind = CXXPROBE_CODE_NONE};
    self->nodes = g_hash_table_new_full(hash_node, nodes_equal, g_free, NULL);
    self->names = g_string_chunk_new(4096);
    return self;
}

void cxp_call_graph_free(CxpCallGraph *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->nodes);
    g_string_chunk_free(self->names);
    g_free(self);
}

static const char *keep_name(CxpCallGraph *self, const char *name)
{
    const char **recent = &self->recent_names[GPOINTER_TO_SIZE(name) % RECENT_NAMES];
    if (!*recent || strcmp(*recent, name) != 0)
        *recent = g_string_chunk_insert_const(self->names, name);
    return *recent;
}

CxxprobeCallNode *cxp_call_graph_step(CxpCallGraph *self, CxxprobeCallNode *from, const char *name,
                                      CxxprobeCodeKind kind, CxxprobeCount count)
{
    CxxprobeCallNode key = {.name = keep_name(self, name), .kind = kind, .parent = from ? from : &self->root};
    CxxprobeCallNode *node = g_hash_table_lookup(self->nodes, &key);
    if (!node) {
        key.next = key.parent->child;
        node = key.parent->child = g_memdup2(&key, sizeof key);
        g_hash_table_add(self->nodes, node);
    }
    cxp_count_add(&node->total, count);
    return node;
}

void cxp_call_graph_end(CxpCallGraph *self, CxxprobeCallNode *end, CxxprobeCount count)
{
    cxp_count_add(end ? &end->self : &self->root.self, count);
    cxp_count_add(&self->root.total, count);
}

/* Code without a name goes by that of its file, as in "[libz.so.1]". */
static CxxprobeCallNode *step_to_unnamed(CxpCallGraph *self, CxxprobeCallNode *from, const CxxprobeStackFrame *frame)
{
    const char *module = frame->module_name ? frame->module_name : "unknown";
    g_autofree char *name = module[0] == '[' ? g_strdup(module) : g_strconcat("[", module, "]", NULL);
    return cxp_call_graph_step(self, from, name, frame->kind, ONE_SAMPLE);
}

void cxp_call_graph_add(CxpCallGraph *self, const char *thread, const CxxprobeStack *stack)
{
    CxxprobeCallNode *node = thread ? cxp_call_graph_step(self, NULL, thread, CXXPROBE_CODE_NONE, ONE_SAMPLE) : NULL;
    for (size_t i = stack->count; i-- > 0;) {
        const CxxprobeStackFrame *frame = stack->frames[i];
        node = frame->function ? cxp_call_graph_step(self, node, frame->function, frame->kind, ONE_SAMPLE)
                               : step_to_unnamed(self, node, frame);
    }
    cxp_call_graph_end(self, node, ONE_SAMPLE);
}

static int compare_lightest_first(const void *a, const void *b)
{
    const CxxprobeCallNode *one = *(CxxprobeCallNode *const *)a, *other = *(CxxprobeCallNode *const *)b;
    int order = cxp_compare(one->total.period, other->total.period);
    order = order ? order : strcmp(other->name, one->name);
    return order ? order : cxp_compare(other->kind, one->kind);
}

static void sort_children(CxxprobeCallNode *node, GPtrArray *scratch)
{
    g_ptr_array_set_size(scratch, 0);
    for (CxxprobeCallNode *child = g_steal_pointer(&node->child); child; child = child->next)
        g_ptr_array_add(scratch, child);
    g_ptr_array_sort(scratch, compare_lightest_first);
    for (guint i = 0; i < scratch->len; i++) {
        CxxprobeCallNode *child = scratch->pdata[i];
        child->next = node->child;
        node->child = child;
    }
}

const CxxprobeCallNode *cxp_call_graph_root(CxpCallGraph *self)
{
    g_autoptr(GPtrArray) scratch = g_ptr_array_new();
    sort_children(&self->root, scratch);
    GHashTableIter nodes;
    g_hash_table_iter_init(&nodes, self->nodes);
    for (void *node; g_hash_table_iter_next(&nodes, &node, NULL);)
        sort_children(node, scratch);
    return &self->root;
}
