#include "base/error.h"
#include "probe/value.h"

GPtrArray *cxp_values_resolve(CxpProgram *program G_GNUC_UNUSED, const CxpSpec *spec, const CxpSites *sites,
                              CxpValueMode mode G_GNUC_UNUSED, GError **error)
{
    if (spec->argument_count) {
        cxp_error_set(error, CXXPROBE_ERROR_UNSUPPORTED, "Arguments cannot be recorded yet.");
        return NULL;
    }
    GPtrArray *lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < sites->sites->len; i++)
        g_ptr_array_add(lists, g_ptr_array_new_with_free_func((GDestroyNotify)cxp_value_free));
    return lists;
}
