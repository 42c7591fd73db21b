/* The source text of functions and files, with the lines that a probe can go on. */
#pragma once
#include "program/program.h"
#include "site/spec.h"

CxxprobeExcerptList *cxp_excerpts_find(CxpProgram *program, const CxpLineRange *range, const char *source_dir,
                                       GError **error);
void cxp_excerpts_free(CxxprobeExcerptList *list);
