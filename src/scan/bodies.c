#include "scan/bodies.h"

#include "scan/walk.h"

/* Zeros in place of entries end more lists of children than were begun. This many may be padding. */
#define MAX_PADDING 8

/* The bodies that the walk is inside of. The bottom one is no body, and is never left. */
typedef struct Nest {
    struct {
        int64_t depth;
        uint32_t body;
    } open[MAX_PADDING + CXP_MAX_DIE_DEPTH + 2];
    size_t top;
} Nest;

/* An array that is kept longer than @count while it is filled: g_array_append_val() would be a tenth of the walk. */
typedef struct Sink {
    GArray *array;
    guint count;
} Sink;

static inline CxpBody body_at(const CxpWalk *walk, const CxpAbbrev *abbrev)
{
    return (CxpBody){cxp_walk_offset(walk), CXP_NO_PARENT,
                     cxp_walk_peek_reference(walk, abbrev->clues[CXP_CLUE_ORIGIN]),
                     cxp_walk_peek_reference(walk, abbrev->clues[CXP_CLUE_SPECIFICATION])};
}

static inline void append(Sink *sink, CxpBody body)
{
    if (G_UNLIKELY(sink->count == sink->array->len))
        g_array_set_size(sink->array, 2 * sink->count + 64);
    g_array_index(sink->array, CxpBody, sink->count++) = body;
}

static void add_body(Nest *nest, Sink *bodies, CxpBody body, const CxpAbbrev *abbrev, int64_t depth)
{
    if (abbrev->role == CXP_DIE_COPY)
        body.parent = nest->open[nest->top].body;
    /* A copy outside any function with addresses belongs to an abstract tree, and never runs. */
    if (abbrev->role == CXP_DIE_COPY && body.parent == CXP_NO_PARENT)
        return;
    if (abbrev->depth_change > 0) {
        nest->open[++nest->top].depth = depth;
        nest->open[nest->top].body = bodies->count;
    }
    append(bodies, body);
}

bool cxp_bodies_collect(CxpUnit *unit, GArray *bodies, GArray *definitions, GError **error)
{
    Nest nest;
    nest.top = 0;
    nest.open[0].depth = INT64_MIN;
    nest.open[0].body = CXP_NO_PARENT;
    int64_t depth = 0, leave_at = INT64_MIN;
    Sink found = {bodies, 0}, defined = {definitions, 0};
    CxpWalk walk = cxp_walk_new(unit);
    for (const CxpAbbrev *abbrev; (abbrev = cxp_walk_next(&walk));) {
        if (abbrev->role == CXP_DIE_BARREN) {
            if (cxp_walk_skip_children(&walk))
                continue;
        } else if (abbrev->role != CXP_DIE_OTHER) {
            CxpBody body = body_at(&walk, abbrev);
            if (abbrev->role == CXP_DIE_DEFINITION)
                append(&defined, body);
            else
                add_body(&nest, &found, body, abbrev, depth);
            leave_at = nest.open[nest.top].depth;
        }
        depth += abbrev->depth_change;
        if (G_UNLIKELY(depth == leave_at && nest.top))
            leave_at = nest.open[--nest.top].depth;
        if (G_UNLIKELY(depth < -MAX_PADDING || depth > CXP_MAX_DIE_DEPTH))
            return cxp_unit_fail(unit, cxp_walk_offset(&walk),
                                 depth < 0 ? "part of a unit is blank"
                                           : "entries nest deeper than the limit of " G_STRINGIFY(CXP_MAX_DIE_DEPTH),
                                 error);
    }
    g_array_set_size(bodies, found.count);
    g_array_set_size(definitions, defined.count);
    return cxp_walk_finish(&walk, unit, error);
}

GArray *cxp_bodies_scan(CxpUnit *unit, GError **error)
{
    g_autoptr(GArray) bodies = g_array_new(false, false, sizeof(CxpBody));
    g_autoptr(GArray) definitions = g_array_new(false, false, sizeof(CxpBody));
    return cxp_unit_load(unit, error) && cxp_bodies_collect(unit, bodies, definitions, error) ? g_steal_pointer(&bodies)
                                                                                              : NULL;
}
