/* From a body to its function's names, through abstract origins and specifications in any unit. */
#pragma once
#include "scan/bodies.h"
#include "scan/entry.h"

/* A DIE's offset in .debug_info, doubled, plus 1 if that is the supplement's. Never 0. */
typedef uint64_t CxpOrigin;

typedef struct CxpOriginReader {
    CxpUnit *unit;       /* the one being scanned */
    CxpUnit *last_other; /* start with NULL */
} CxpOriginReader;

/* Where a reference in @unit leads, among the units of its file; 0 for any other attribute. */
CxpOrigin cxp_origin_named_by(const CxpUnit *unit, const CxpAttribute *reference);
/* The DIE's abstract origin, or itself: what all bodies of one function in a unit share. */
bool cxp_origin_of(CxpOriginReader *self, const CxpBody *body, CxpOrigin *origin, GError **error);

typedef struct CxpNames {
    CxpText name, linkage;
    bool is_member; /* of a class or a namespace, and defined outside it */
} CxpNames;

/* The first DW_AT_name and the first linkage name along the chain that starts at @origin. */
bool cxp_origin_names(CxpOriginReader *self, CxpOrigin origin, CxpNames *names, GError **error);
