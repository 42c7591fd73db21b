/* The call chains of hits, from their registers and the tops of their stacks. */
#pragma once
#include "live/agenda.h"
#include "live/source.h"

typedef struct CxpStacks CxpStacks;

/* Has each point of @agenda read the registers. @agenda must outlive it. */
CxpStacks *cxp_stacks_new(CxpAgenda *agenda, const CxxprobeTraceOptions *options);
void cxp_stacks_free(CxpStacks *self);

/* Notes what the processes in @scope have mapped so far. Call it once the task source runs, which tells the rest. */
void cxp_stacks_read_maps(CxpStacks *self, CxpScope scope);
/* Takes a CXP_LIVE_TASK, in time order with the hits. */
void cxp_stacks_apply(CxpStacks *self, const CxpLiveRecord *record);
/* It begins with the function that @watch is about, and lasts until the next call. */
CxxprobeStack cxp_stacks_unwind(CxpStacks *self, const CxpWatch *watch, const CxpLiveRecord *record);
/* Warns of files that have shrunk since their frames were named. */
void cxp_stacks_finish(CxpStacks *self);
