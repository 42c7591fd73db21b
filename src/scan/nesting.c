#include "scan/nesting.h"

#include "scan/walk.h"
#include <pthread.h>

typedef struct Family Family;

/* A DIE with children, which end at @end. */
typedef struct Parent {
    uint32_t die_offset, end;
    _Atomic(Family *) family; /* NULL until needed */
} Parent;

struct Family {
    uint32_t end; /* of all the children */
    guint count;
    Parent parents[]; /* those of them that have children */
};

struct CxpNesting {
    pthread_mutex_t lock;
    GHashTable *ancestors; /* Parent, by the DIE's bytes */
    GPtrArray *families;
};

CxpNesting *cxp_nesting_new(void)
{
    CxpNesting *self = g_new(CxpNesting, 1);
    *self = (CxpNesting){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .ancestors = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         .families = g_ptr_array_new_with_free_func(g_free)};
    return self;
}

void cxp_nesting_free(CxpNesting *self)
{
    g_hash_table_unref(self->ancestors);
    g_ptr_array_unref(self->families);
    g_free(self);
}

/* A walk that stands before the DIE's first child; or at the end, if it has none. */
static CxpWalk walk_into(const CxpUnit *unit, uint32_t die_offset)
{
    CxpWalk walk = cxp_walk_from(unit, die_offset);
    const CxpAbbrev *abbrev = cxp_walk_next(&walk);
    if (!abbrev || abbrev->depth_change <= 0)
        walk.reader.end = walk.reader.at;
    return walk;
}

/* Passes over the next child and all under it. NULL after the last one. */
static inline const CxpAbbrev *next_child(CxpWalk *walk, uint32_t *die_offset)
{
    const CxpAbbrev *child = cxp_walk_next(walk);
    if (!child || child->depth_change < 0)
        return NULL;
    *die_offset = cxp_walk_offset(walk);
    cxp_walk_skip_under(walk, child);
    return child;
}

GArray *cxp_nesting_children(CxpDieAddress die)
{
    GArray *children = g_array_new(false, false, sizeof(uint32_t));
    CxpWalk walk = walk_into(die.unit, die.die_offset);
    for (uint32_t child; next_child(&walk, &child);)
        g_array_append_val(children, child);
    return children;
}

static uint32_t position_of(const CxpWalk *walk)
{
    return (uint32_t)(walk->reader.at - walk->unit_start);
}

static Family *read_family(const CxpUnit *unit, uint32_t die_offset)
{
    g_autoptr(GArray) parents = g_array_new(false, false, sizeof(Parent));
    CxpWalk walk = walk_into(unit, die_offset);
    uint32_t child;
    for (const CxpAbbrev *abbrev; (abbrev = next_child(&walk, &child));) {
        Parent parent = {.die_offset = child, .end = position_of(&walk)};
        if (abbrev->depth_change)
            g_array_append_val(parents, parent);
    }
    Family *family = g_malloc(sizeof *family + parents->len * sizeof(Parent));
    *family = (Family){position_of(&walk), parents->len};
    if (parents->len)
        memcpy(family->parents, parents->data, parents->len * sizeof(Parent));
    return family;
}

/* Two threads may both read it, and then either's will do. */
static Family *family_of(CxpNesting *self, const CxpUnit *unit, Parent *parent)
{
    Family *family = parent->family;
    if (family)
        return family;
    parent->family = family = read_family(unit, parent->die_offset);
    pthread_mutex_lock(&self->lock);
    g_ptr_array_add(self->families, family);
    pthread_mutex_unlock(&self->lock);
    return family;
}

static Parent *ancestor_at(CxpNesting *self, const CxpUnit *unit, uint32_t die_offset)
{
    const uint8_t *bytes = cxp_unit_bytes(unit).data + die_offset;
    pthread_mutex_lock(&self->lock);
    Parent *ancestor = g_hash_table_lookup(self->ancestors, bytes);
    if (!ancestor) {
        ancestor = g_new0(Parent, 1);
        ancestor->die_offset = die_offset;
        g_hash_table_insert(self->ancestors, (void *)bytes, ancestor);
    }
    pthread_mutex_unlock(&self->lock);
    return ancestor;
}

static int locate(const void *die_offset, const void *element)
{
    const Parent *parent = element;
    uint32_t wanted = *(const uint32_t *)die_offset;
    return wanted <= parent->die_offset ? -1 : wanted >= parent->end;
}

uint32_t cxp_nesting_parent(CxpNesting *self, const CxpUnit *unit, uint32_t ancestor, uint32_t die_offset)
{
    Parent *at = ancestor < die_offset ? ancestor_at(self, unit, ancestor) : NULL;
    for (unsigned depth = 0; at && depth < CXP_MAX_DIE_DEPTH; depth++) {
        Family *family = family_of(self, unit, at);
        Parent *inner = bsearch(&die_offset, family->parents, family->count, sizeof *inner, locate);
        if (!inner)
            return die_offset < family->end ? at->die_offset : 0;
        at = inner;
    }
    return 0;
}
