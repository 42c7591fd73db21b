/* The public functions that read and change the kernel's list. */
#include "api/error.h"
#include "api/options.h"
#include "tracefs/change.h"
#include "tracefs/foreign.h"
#include "tracefs/ledger.h"
#include "tracefs/listing.h"
#include "tracefs/staleness.h"

bool cxxprobe_probes_add(CxxprobeEvents *events, const CxxprobeChangeOptions *options, CxxprobeError **error)
{
    CxxprobeChangeOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    GError *cause = NULL;
    return cxp_change_add(events, &known, &cause) || cxp_error_export(cause, error);
}

static CxpEvents *list(const char *filter_text, const CxxprobeProgramOptions *options, GError **error)
{
    g_autoptr(CxpFilter) filter = NULL;
    if (filter_text && !(filter = cxp_filter_new(filter_text, error)))
        return NULL;
    g_autoptr(CxpTracefs) tracefs = cxp_tracefs_open(false, error);
    /* Under the lock, no add is half done. */
    if (!tracefs || !cxp_tracefs_lock(tracefs, &options->listener, NULL, NULL, error))
        return NULL;
    CxpEvents *listed = cxp_listing_read(tracefs, filter, error);
    if (!listed)
        return NULL;
    cxp_ledger_apply(listed);
    g_clear_pointer(&tracefs, cxp_tracefs_free);
    cxp_staleness_mark(listed);
    cxp_foreign_describe(listed, options);
    return listed;
}

CxxprobeEvents *cxxprobe_probes_list(const char *filter, const CxxprobeProgramOptions *options, CxxprobeError **error)
{
    CxxprobeProgramOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    GError *cause = NULL;
    CxpEvents *listed = list(filter, &known, &cause);
    cxp_error_export(cause, error);
    return listed;
}

bool cxxprobe_probes_delete(const CxxprobeSelection *selection, const CxxprobeChangeOptions *options,
                            CxxprobeEvents **chosen, CxxprobeError **error)
{
    CxxprobeSelection known_selection = {0};
    cxp_options_import(&known_selection, sizeof known_selection, selection);
    CxxprobeChangeOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    GError *cause = NULL;
    *chosen = NULL;
    return cxp_change_remove(&known_selection, &known, chosen, &cause) || cxp_error_export(cause, error);
}
