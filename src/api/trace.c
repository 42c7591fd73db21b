#include "api/error.h"
#include "api/options.h"
#include "live/session.h"

CxxprobeTrace *cxxprobe_trace_new(const CxxprobeTraceOptions *options, CxxprobeError **error)
{
    CxxprobeTraceOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    GError *cause = NULL;
    CxpSession *trace = cxp_session_new(&known, &cause);
    cxp_error_export(cause, error);
    return trace;
}

void cxxprobe_trace_free(CxxprobeTrace *trace)
{
    cxp_session_free(trace);
}

bool cxxprobe_trace_run(CxxprobeTrace *trace, const CxxprobeHitHandler *handler, CxxprobeError **error)
{
    GError *cause = NULL;
    return cxp_session_run(trace, handler, &cause) || cxp_error_export(cause, error);
}

void cxxprobe_trace_stop(CxxprobeTrace *trace)
{
    cxp_session_stop(trace);
}

const CxxprobeTraceSummary *cxxprobe_trace_summary(const CxxprobeTrace *trace)
{
    return cxp_session_summary(trace);
}

bool cxxprobe_trace_wait(CxxprobeTrace *trace, int timeout_ms, int *wait_status)
{
    return cxp_session_wait(trace, timeout_ms, wait_status);
}
