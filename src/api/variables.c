#include "api/error.h"
#include "api/options.h"
#include "value/variable_list.h"

CxxprobeVariableList *cxxprobe_variables_list(CxxprobeProgram *program, const char *point,
                                              const CxxprobeVariableOptions *options, CxxprobeError **error)
{
    CxxprobeVariableOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    GError *cause = NULL;
    CxxprobeVariableList *list = cxp_variable_list_new(program, point, &known, &cause);
    if (!cxp_error_conclude(program, cause, error))
        g_clear_pointer(&list, cxp_variable_list_free);
    return list;
}

void cxxprobe_variable_list_free(CxxprobeVariableList *list)
{
    cxp_variable_list_free(list);
}
