/* The names in a program that look most like one that is not there. */
#pragma once
#include "program/program.h"

/* At most @count qualified names without template arguments, the nearest first. There may be none. */
GPtrArray *cxp_nearest_names(CxpProgram *program, const char *typed, unsigned count, GError **error);
