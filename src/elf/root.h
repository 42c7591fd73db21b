/* Paths as a process with another root folder sees them. No link and no ".." leads out of that root.
 * Everywhere, a NULL root is our own. */
#pragma once
#include "elf/file.h"

/* Opens a regular file for reading; -1 on failure. Unless @resolved is NULL, it gets the file's path inside @root,
 * with links resolved. */
int cxp_root_open(const char *root, const char *path, char **resolved, GError **error);
CxpElfFile *cxp_root_open_elf(const char *root, const char *path, char **resolved, GError **error);
/* NULL if the file cannot be read. */
CxpMapped *cxp_root_map(const char *root, const char *path);

/* Our name for @path, which must be resolved for the result to stay inside @root. */
char *cxp_root_join(const char *root, const char *path);
/* The path inside @root that a path under /proc shows in its link or in a list of mappings. */
char *cxp_root_strip(const char *root, const char *shown);

bool cxp_same_file(const struct stat *a, const struct stat *b);
