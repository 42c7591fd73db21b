/* Shell-like patterns: `*`, `?`, `[a-z]`, `[!a-z]`, and a backslash before any character that stands for itself. */
#pragma once
#include "name/slice.h"

/* These bound the cost of a match. Each wildcard lets an attempt get a step further in any text. */
#define CXP_MAX_GLOB_BYTES 1024
#define CXP_MAX_WILDCARDS 32

/* LIMIT if @glob is past one of them. */
bool cxp_glob_check(const char *glob, GError **error);

/* Whether @text has a wildcard. */
bool cxp_glob_is_wild(const char *text);
/* Whether @glob matches all of @text. It never takes more steps than the product of their lengths. */
bool cxp_glob_matches(const char *glob, const char *text);
bool cxp_glob_matches_slice(CxpSlice glob, CxpSlice text);
/* The length of the `[...]` that @glob starts with; 0 if it is not closed, and so stands for itself. */
size_t cxp_glob_class_length(CxpSlice glob);
