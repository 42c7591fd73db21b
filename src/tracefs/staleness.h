/* A probe is on an inode, and the list shows only a path. This finds out whether the two still go together. */
#pragma once
#include "probe/events.h"

/* Sets the state of each file of @listed, to which the ledger has been applied. */
void cxp_staleness_mark(CxpEvents *listed);

/* Whether every site of @event is on a file that is stale, or else missing if @or_missing. */
bool cxp_event_is_stale(const CxxprobeEvent *event, bool or_missing);
