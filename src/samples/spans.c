#include "samples/spans.h"

struct CxpSpans {
    GTree *by_end; /* the keys are CxpSpan, and no two overlap */
};

static int compare_ends(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return cxp_compare(((const CxpSpan *)a)->range.end, ((const CxpSpan *)b)->range.end);
}

CxpSpans *cxp_spans_new(void)
{
    CxpSpans *self = g_new(CxpSpans, 1);
    self->by_end = g_tree_new_full(compare_ends, NULL, g_free, NULL);
    return self;
}

static void insert(CxpSpans *self, const CxpSpan *span)
{
    g_tree_insert(self->by_end, g_memdup2(span, sizeof *span), NULL);
}

CxpSpans *cxp_spans_copy(const CxpSpans *self)
{
    CxpSpans *copy = cxp_spans_new();
    for (GTreeNode *node = g_tree_node_first(self->by_end); node; node = g_tree_node_next(node))
        insert(copy, g_tree_node_key(node));
    return copy;
}

void cxp_spans_free(CxpSpans *self)
{
    if (!self)
        return;
    g_tree_unref(self->by_end);
    g_free(self);
}

static CxpSpan *first_ending_after(const CxpSpans *self, uint64_t addr)
{
    GTreeNode *node = g_tree_upper_bound(self->by_end, &(CxpSpan){.range.end = addr});
    return node ? g_tree_node_key(node) : NULL;
}

const CxpSpan *cxp_spans_from(const CxpSpans *self, uint64_t addr)
{
    return first_ending_after(self, addr);
}

const CxpSpan *cxp_spans_at(const CxpSpans *self, uint64_t addr)
{
    const CxpSpan *span = first_ending_after(self, addr);
    return span && span->range.start <= addr ? span : NULL;
}

static void cut_out(CxpSpans *self, CxpRange range)
{
    for (CxpSpan *old; (old = first_ending_after(self, range.start)) && old->range.start < range.end;) {
        CxpSpan head = *old;
        head.range.end = range.start;
        if (old->range.end > range.end)
            old->range.start = range.end;
        else
            g_tree_remove(self->by_end, old);
        if (head.range.start < head.range.end)
            insert(self, &head);
    }
}

bool cxp_spans_put(CxpSpans *self, CxpSpan span)
{
    const CxpSpan *old = cxp_spans_at(self, span.range.start);
    if (span.range.start >= span.range.end ||
        (old && old->owner == span.owner && old->base == span.base && old->range.end >= span.range.end))
        return false;
    cut_out(self, span.range);
    insert(self, &span);
    return true;
}
