/* Does with each record what the agenda says: counts it, times it, or hands it to the caller. */
#pragma once
#include "live/batch.h"
#include "live/calls.h"
#include "live/family.h"
#include "live/stacks.h"

typedef struct CxpDispatch {
    const CxpAgenda *agenda;
    CxxprobeHitHandler handler;
    CxpCalls *calls;   /* NULL unless calls are timed */
    CxpStacks *stacks; /* NULL unless they are wanted */
    CxpFamily *family; /* NULL unless the hits of other threads are to be left out here */
    uint64_t undecided_hits;
} CxpDispatch;

/* Batches come in time order. False if the handler wants no more. */
bool cxp_dispatch_batch(CxpDispatch *self, const CxpBatch *batch);
/* Whether the number of each point's hits is all there is to know. */
bool cxp_dispatch_only_counts(const CxpDispatch *self);
/* In the end, with the @hits of each point that had no records. It completes each CxpTraced. */
void cxp_dispatch_finish(CxpDispatch *self, const uint64_t *hits);
