/* The edge between the library's GError and the public error. */
#pragma once
#include "base/error.h"
#include "program/program.h"

/* Takes @cause over, and hands it to the caller if there is one. Returns false. */
bool cxp_error_export(GError *cause, CxxprobeError **error);
/* Ends a call that has read @program. True if there is no @cause, and none of its files was cut short meanwhile. */
bool cxp_error_conclude(const CxpProgram *program, GError *cause, CxxprobeError **error);
