/* One trace, from its options to its summary. These are the calls of the public header, which describes them. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

typedef CxxprobeTrace CxpSession;

CxpSession *cxp_session_new(const CxxprobeTraceOptions *options, GError **error);
void cxp_session_free(CxpSession *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpSession, cxp_session_free)

bool cxp_session_run(CxpSession *self, const CxxprobeHitHandler *handler, GError **error);
void cxp_session_stop(CxpSession *self);
const CxxprobeTraceSummary *cxp_session_summary(const CxpSession *self);
bool cxp_session_wait(CxpSession *self, int timeout_ms, int *wait_status);
