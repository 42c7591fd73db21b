/* The executable memory of a running process, from /proc/PID/maps. */
#pragma once
#include "base/range.h"

typedef struct CxpMapping {
    CxpRange range; /* run-time addresses */
    uint64_t file_offset;
    unsigned major, minor;
    uint64_t inode;
    char *path; /* as the kernel shows it: it may be empty, "[vdso]", or end in " (deleted)" */
} CxpMapping;

/* An array of CxpMapping, in address order. */
GArray *cxp_mappings_read(int pid, GError **error);
