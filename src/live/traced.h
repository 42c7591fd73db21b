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

typedef struct CxpTally CxpTally;

CxpTally *cxp_tally_new(void);
void cxp_tally_free(CxpTally *self);

/* What the hits of @site belong to. It is added on first use. If @by_values, specs that ask for different values have
 * one each. */
CxpTraced *cxp_tally_enter(CxpTally *self, const CxpAnswer *answer, const CxpSite *site, bool by_values);
/* Gives each the shortest label that tells it from the others. */
void cxp_tally_label(CxpTally *self);
/* The CxpTraced, as they were added. */
const GPtrArray *cxp_tally_all(const CxpTally *self);
