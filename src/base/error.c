#include "base/error.h"

#include <errno.h>
#include <pthread.h>

static GQuark quark;

static void name_quark(void)
{
    quark = g_quark_from_static_string("cxxprobe-error");
}

/* Not G_DEFINE_QUARK(), on whose variable workers that fail at once would race. */
GQuark cxp_error_quark(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_quark);
    return quark;
}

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
