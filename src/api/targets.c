#include "elf/targets.h"
#include "api/error.h"
#include "api/options.h"

CxxprobeTargets *cxxprobe_targets_find(const CxxprobeTargetQuery *query, CxxprobeError **error)
{
    CxxprobeTargetQuery known = {0};
    cxp_options_import(&known, sizeof known, query);
    GError *cause = NULL;
    g_autoptr(GArray) found = cxp_targets_find(&known, &cause);
    if (!found) {
        cxp_error_export(cause, error);
        return NULL;
    }
    CxxprobeTargets *targets = g_new(CxxprobeTargets, 1);
    targets->items = g_array_steal(found, &targets->count);
    return targets;
}

void cxxprobe_targets_free(CxxprobeTargets *targets)
{
    if (!targets)
        return;
    for (size_t i = 0; i < targets->count; i++)
        cxp_target_clear(&targets->items[i]);
    g_free(targets->items);
    g_free(targets);
}
