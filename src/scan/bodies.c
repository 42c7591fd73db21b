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

static void add_body(Nest *nest, GArray *bodies, const CxpAbbrev *abbrev, uint32_t die_offset, int64_t depth)
{
    CxpBody body = {die_offset, abbrev->role == CXP_DIE_COPY ? nest->open[nest->top].body : CXP_NO_PARENT};
    /* A copy outside any function with addresses belongs to an abstract tree, and never runs. */
    if (abbrev->role == CXP_DIE_COPY && body.parent == CXP_NO_PARENT)
        return;
    if (abbrev->depth_change > 0) {
        nest->open[++nest->top].depth = depth;
        nest->open[nest->top].body = bodies->len;
    }
    g_array_append_val(bodies, body);
}

bool cxp_bodies_collect(CxpUnit *unit, GArray *bodies, GArray *definitions, GError **error)
{
    if (!cxp_unit_load(unit, error))
        return false;
    Nest nest;
    nest.top = 0;
    nest.open[0].depth = INT64_MIN;
    nest.open[0].body = CXP_NO_PARENT;
    int64_t depth = 0, leave_at = INT64_MIN;
    CxpWalk walk = cxp_walk_new(unit);
    for (const CxpAbbrev *abbrev; (abbrev = cxp_walk_next(&walk));) {
        if (G_UNLIKELY(abbrev->role != CXP_DIE_OTHER)) {
            uint32_t offset = cxp_walk_offset(&walk);
            if (abbrev->role != CXP_DIE_DEFINITION)
                add_body(&nest, bodies, abbrev, offset, depth);
            else if (definitions)
                g_array_append_val(definitions, offset);
            leave_at = nest.open[nest.top].depth;
        }
        depth += abbrev->depth_change;
        if (G_UNLIKELY(depth == leave_at))
            leave_at = nest.open[--nest.top].depth;
        if (G_UNLIKELY(depth < -MAX_PADDING || depth > CXP_MAX_DIE_DEPTH))
            return cxp_unit_fail(unit, cxp_walk_offset(&walk),
                                 depth < 0 ? "part of a unit is blank"
                                           : "entries nest deeper than the limit of " G_STRINGIFY(CXP_MAX_DIE_DEPTH),
                                 error);
    }
    return cxp_walk_finish(&walk, unit, error);
}

GArray *cxp_bodies_scan(CxpUnit *unit, GError **error)
{
    g_autoptr(GArray) bodies = g_array_new(false, false, sizeof(CxpBody));
    return cxp_bodies_collect(unit, bodies, NULL, error) ? g_steal_pointer(&bodies) : NULL;
}
