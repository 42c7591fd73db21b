/* What the running kernel can do. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef struct CxpKernel {
    bool has_multi_site_events; /* Linux 5.4. Before it, a second definition replaced the first */
    bool reads_file_offsets;    /* Linux 7.2. Before it, the fetch @+N added N twice, unless a fix was backported */
    bool keeps_strings_apart;   /* Linux 6.1.y. Before it, a failed load of a number misplaced the strings after it */
    size_t max_field_bytes;     /* before Linux 5.16, perf dropped each hit of more than 2 KiB with its header */
    bool shadows_returns;       /* Linux 6.11, and */
    bool shadows_calls;         /* Linux 7.2: see site/shadow_stacks.h */
} CxpKernel;

/* Goes by the release, since -D has no access to tracefs. */
CxpKernel cxp_kernel_running(void);
