#include "api/error.h"

CxxprobeVariableList *cxxprobe_variables_list(CxxprobeProgram *program G_GNUC_UNUSED, const char *point G_GNUC_UNUSED,
                                              const CxxprobeVariableOptions *options G_GNUC_UNUSED,
                                              CxxprobeError **error)
{
    cxp_error_export(g_error_new(CXP_ERROR, CXXPROBE_ERROR_UNSUPPORTED, "Variables cannot be listed yet."), error);
    return NULL;
}

void cxxprobe_variable_list_free(CxxprobeVariableList *list)
{
    g_free(list);
}
