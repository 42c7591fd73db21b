/* The memory of a running process, from /proc/PID/maps. */
#pragma once
#include "base/range.h"

typedef struct CxpMapping {
    CxpRange range; /* run-time addresses */
    uint64_t file_offset;
    unsigned major, minor;
    uint64_t inode;
    bool is_code, is_own_data; /* executable; writable and not shared */
    char *path;                /* as the kernel shows it: it may be empty, "[vdso]", or end in " (deleted)" */
} CxpMapping;

/* An array of CxpMapping, in address order: those of code, or all. */
GArray *cxp_mappings_read(int pid, GError **error);
GArray *cxp_mappings_read_all(int pid, GError **error);
/* NULL if none holds @addr. */
const CxpMapping *cxp_mappings_at(const GArray *mappings, uint64_t addr);
/* A link to its file, which only root may follow. On overlayfs and btrfs, the mapping's own numbers are not stat()'s.
 */
char *cxp_mapping_link(const CxpMapping *self, int pid);
