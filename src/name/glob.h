/* Shell-like patterns: `*`, `?`, `[a-z]`, `[!a-z]`, and a backslash before any character that stands for itself. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Whether @text has a wildcard. */
bool cxp_glob_is_wild(const char *text);
/* Whether @glob matches all of @text. It never takes more steps than the product of their lengths. */
bool cxp_glob_matches(const char *glob, const char *text);
