/* The processes that descend from a command, for a source that reports every process's hits. */
#pragma once
#include "live/record.h"

typedef struct CxpFamily CxpFamily;

/* Process @command is of the family from its next exec on. */
CxpFamily *cxp_family_new(int command);
void cxp_family_free(CxpFamily *self);

/* Takes a CXP_LIVE_TASK, in time order with the hits. */
void cxp_family_apply(CxpFamily *self, const CxpLiveRecord *record);
bool cxp_family_has(const CxpFamily *self, int32_t pid);
/* How many records the kernel had no room for. Each may have told of a child. */
uint64_t cxp_family_lost(const CxpFamily *self);
