/* -V: the variables at each site of a point, and whether a definition can fetch them. */
#pragma once
#include "program/program.h"

CxxprobeVariableList *cxp_variable_list_new(CxpProgram *program, const char *point,
                                            const CxxprobeVariableOptions *options, GError **error);
void cxp_variable_list_free(CxxprobeVariableList *list);
