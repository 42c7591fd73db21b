#include "base/error.h"

#include <errno.h>

G_DEFINE_QUARK(cxxprobe, cxp_error)

void cxp_error_set(GError **error, CxxprobeErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (error)
        g_propagate_error(error, g_error_new_valist(CXP_ERROR, (int)code, format, arguments));
    va_end(arguments);
}

static CxxprobeErrorCode code_of(int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return CXXPROBE_ERROR_NO_FILE;
    case EACCES:
    case EPERM:
        return CXXPROBE_ERROR_PERMISSION;
    case EBUSY:
        return CXXPROBE_ERROR_BUSY;
    default:
        return CXXPROBE_ERROR_SYSTEM;
    }
}

void cxp_error_set_errno(GError **error, const char *format, ...)
{
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    cxp_error_set(error, code_of(number), "%s: %s", what, g_strerror(number));
}

bool cxp_error_keep_first(bool ok, GError *next, GError **error)
{
    if (!next)
        return ok;
    g_propagate_error(ok ? error : NULL, next);
    return false;
}
