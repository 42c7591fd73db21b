/* What a trace has to do: the points to probe, and what a hit of each one means. */
#pragma once
#include "live/filter.h"
#include "live/traced.h"

/* At one point, watches act in this order. A body is one out-of-line function that a timed call runs through. */
typedef enum CxpRole {
    CXP_WATCH_ENTER, /* a body begins */
    CXP_WATCH_CALL,  /* a hit, which starts a call that is timed */
    CXP_WATCH_HIT,
    CXP_WATCH_JUMP,    /* a body ends in a tail call */
    CXP_WATCH_RELEASE, /* one that only frees or unlocks, and is taken for the return */
    CXP_WATCH_RETURN,
} CxpRole;

/* In place of a body's number. */
#define CXP_UNTIMED 0

typedef struct CxpWatch {
    CxpRole role;
    CxpProgram *program;
    const CxpSite *site;
    bool on_return; /* by the kernel's return probe */

    /* Of a hit. */
    CxpTraced *traced;
    GPtrArray *decoders;  /* CxpDecoder, or NULL */
    CxpHitFilter *filter; /* or NULL */

    uint32_t body;
    uint32_t next_body; /* where a jump leads, if that is known */

    /* Slots, or 0. */
    uint32_t flags, stack_pointer;
} CxpWatch;

typedef struct CxpAgenda {
    GArray *points;     /* CxpPoint */
    GPtrArray *watches; /* for each point, a GPtrArray of CxpWatch */
    GHashTable *by_place;
    CxpTally *tally;
} CxpAgenda;

void cxp_agenda_init(CxpAgenda *self);
void cxp_agenda_clear(CxpAgenda *self);

/* Adds a copy of @watch, and sets *@added_to, unless that is NULL, until the next call. NULL if its point has the same
 * watch already. The site must outlive the agenda. */
CxpWatch *cxp_agenda_add(CxpAgenda *self, CxpWatch watch, CxpPoint **added_to);

/* False where the instruction is a conditional jump out of the function, and is not taken. */
bool cxp_watch_applies(const CxpWatch *self, const CxpLiveRecord *record);
