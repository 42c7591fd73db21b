/* What the kernel's list does not keep about the events that cxxprobe added: the request, the function of each site,
 * and which file a path led to. It lives in /run, a file for each group, and so goes at a reboot as the probes do.
 * The kernel's list is the truth: a record counts only while the list agrees with it, and any may be lost. */
#pragma once
#include "probe/events.h"

/* Fills in each event of @listed that has a record. Those then have a spec. */
void cxp_ledger_apply(CxpEvents *listed);

/* Call with tracefs locked. @present is all that the kernel's list now holds, as CxpEvent, and @changed those that have
 * come or gone. A failure only warns. */
void cxp_ledger_update(const GPtrArray *present, const GPtrArray *changed, const CxxprobeListener *listener);
/* The same for a group that has no events any more. */
void cxp_ledger_forget(const char *group);
