/* Finds libraries as the dynamic linker would, by reading files only. Paths are inside the root, with links resolved.
 */
#pragma once
#include "elf/binary.h"

/* The installed library that a user calls @name, such as "ssl". True with *@path NULL if there is none. */
bool cxp_libraries_find(const char *root, const char *name, char **path, GError **error);
/* The libraries that @binary loads when it starts, in the linker's order. Each that is missing gets a warning. */
GPtrArray *cxp_libraries_loaded_by(const CxpBinary *binary, const CxxprobeListener *listener);
/* The first of those that defines the symbol @name; NULL if none is found. */
char *cxp_libraries_find_definition(const CxpBinary *binary, const char *name);
