/* The library's one GError domain. Its codes are the public CxxprobeErrorCode. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

#define CXP_ERROR cxp_error_quark()
GQuark cxp_error_quark(void);

void cxp_error_set(GError **error, CxxprobeErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Takes the code from errno, and appends ": " and errno's text. */
void cxp_error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For the errors of jobs, in their order: takes @next over, which may be NULL, and hands it on if all was @ok so far.
 * Returns whether all still is. */
bool cxp_error_keep_first(bool ok, GError *next, GError **error);

/* For `return cxp_fail(...)`. Macros, so that the compiler and the analyzer see the false. */
#define cxp_fail(...) (cxp_error_set(__VA_ARGS__), cxp_false())
#define cxp_fail_errno(...) (cxp_error_set_errno(__VA_ARGS__), cxp_false())

static inline bool cxp_false(void)
{
    return false;
}
