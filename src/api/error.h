/* The edge between the library's GError and the public error. */
#pragma once
#include "base/error.h"

/* Takes @cause over, and hands it to the caller if there is one. Returns false. */
bool cxp_error_export(GError *cause, CxxprobeError **error);
