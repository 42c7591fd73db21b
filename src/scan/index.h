/* The index: for each unit, its functions and where their bodies and inlined copies are described.
 * It holds offsets and no pointers, so the same records serve from memory and from the cache's file. */
#pragma once
#include "scan/entry.h"
#include "scan/split.h"

typedef struct CxpIndexFunction {
    uint32_t key;         /* cxp_name_key() of its name */
    uint32_t linkage_key; /* of its linkage name if that is not mangled; else the same as @key */
    CxpText name, linkage;
    uint32_t die_offset; /* one of its DIEs in this unit: a definition or a body */
    uint32_t last_body;  /* CXP_NO_BODY if it has no code in this unit */
} CxpIndexFunction;

#define CXP_NO_BODY UINT32_MAX

typedef struct CxpIndexBody {
    uint32_t die_offset;
    uint32_t host_offset; /* the out-of-line body that it is in; its own offset unless it is inlined */
    uint32_t previous;    /* the same function's body before it, or CXP_NO_BODY */
} CxpIndexBody;

/* It always leads down, even through the zeros of a cache's file that has been cut short. */
static inline uint32_t cxp_index_body_before(const CxpIndexBody *bodies, uint32_t at)
{
    return bodies[at].previous < at ? bodies[at].previous : CXP_NO_BODY;
}

typedef struct CxpIndexUnit {
    const CxpIndexFunction *functions;
    const CxpIndexBody *bodies;
    uint32_t function_count, body_count;
    bool is_missing; /* a skeleton without its .dwo */
} CxpIndexUnit;

typedef struct CxpIndexKey {
    uint32_t key, unit, function;
} CxpIndexKey;

/* The functions by key, dealt into buckets, and in the units' order in each. */
typedef struct CxpIndexLookup {
    const uint32_t *starts; /* of each bucket in @keys, and then their end */
    const CxpIndexKey *keys;
    size_t bucket_count, key_count;
} CxpIndexLookup;

typedef struct CxpIndex {
    CxpIndexLookup lookup; /* see scan/lookup.h */
    GArray *units;         /* CxpIndexUnit, by the unit's number */
    GPtrArray *blocks;     /* what those point into, unless it is the cache's mapping */
} CxpIndex;

/* The question that a scan is for. Units without a function that it wants give their memory back. */
typedef struct CxpIndexQuestion {
    bool (*wants)(const void *data, const CxpIndexFunction *function,
                  const CxpTexts *texts); /* on any thread; NULL for all */
    const void *data;
    bool is_narrow; /* the other functions are left out of the index */
} CxpIndexQuestion;

CxpIndex *cxp_index_new(void);
void cxp_index_free(CxpIndex *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpIndex, cxp_index_free)

/* Scans all units. Before reading a function's names, cxp_unit_keep() its unit: they may be in it. */
CxpIndex *cxp_index_scan(CxpUnits *units, CxpSplits *splits, CxpIndexQuestion question, GError **error);
