/* What hits are counted under, and what each of those is called. */
#pragma once
#include "live/durations.h"
#include "probe/resolve.h"

typedef struct CxpTraced {
    CxxprobeTraced shown;
    CxpDurations *durations; /* NULL unless its calls are timed */

    /* What its label is made from. */
    const CxpFunction *function; /* NULL if the label is settled */
    const CxpProgram *program;
    const char *suffix;
} CxpTraced;

typedef struct CxpRoster CxpRoster;

CxpRoster *cxp_traced_roster_new(void);
void cxp_traced_roster_free(CxpRoster *self);

/* What the hits of @site belong to. It is added on first use. If @by_values, specs that ask for different values have
 * one each. */
CxpTraced *cxp_roster_enter(CxpRoster *self, const CxpAnswer *answer, const CxpSite *site, bool by_values);
/* Gives each the shortest label that tells it from the others. */
void cxp_roster_label(CxpRoster *self);
/* The CxpTraced, as they were added. */
const GPtrArray *cxp_roster_all(const CxpRoster *self);
