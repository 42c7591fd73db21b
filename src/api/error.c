#include "api/error.h"

bool cxp_error_export(GError *cause, CxxprobeError **error)
{
    if (cause && error) {
        *error = g_new(CxxprobeError, 1);
        (*error)->code = cause->domain == CXP_ERROR ? (CxxprobeErrorCode)cause->code : CXXPROBE_ERROR_SYSTEM;
        (*error)->message = g_strdup(cause->message);
    }
    g_clear_error(&cause);
    return false;
}

bool cxp_error_conclude(const CxpProgram *program, GError *cause, CxxprobeError **error)
{
    return (cxp_program_check_whole(program, &cause) && !cause) || cxp_error_export(cause, error);
}

void cxxprobe_error_free(CxxprobeError *error)
{
    if (error)
        g_free(error->message);
    g_free(error);
}
