/* The places where glibc's dynamic linker looks for a library when the program itself names none. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Whether the file name @file is the library that a user calls @name: "ssl", "libssl" and "libssl.so.3" all stand for
 * "libssl.so.3.0.1". */
bool cxp_library_is_called(const char *file, const char *name);

/* The paths in /etc/ld.so.cache, in its order, whatever their architecture. */
GPtrArray *cxp_library_cache_read(const char *root);
/* The folders of last resort for programs of this ELF machine. */
GStrv cxp_library_default_folders(unsigned machine);
/* The subfolders with builds for newer processors that this one can run, best first. The last is "". */
const char *const *cxp_library_variants(unsigned machine);
