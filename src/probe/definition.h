/* The lines of uprobe_events, and what the kernel takes in them. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

/* In bytes: the name of a group or an event, and a line. */
#define CXP_MAX_EVENT_NAME 63
#define CXP_MAX_DEFINITION 4094

typedef struct CxpKernel {
    bool has_multi_site_events; /* Linux 5.4. Before it, a second definition replaced the first */
    bool reads_file_offsets;    /* Linux 7.2. Before it, the fetch @+N added N twice, unless a fix was backported */
    bool keeps_strings_apart;   /* Linux 6.1.y. Before it, a failed load of a number misplaced the strings after it */
    size_t max_field_bytes;     /* before Linux 5.16, perf dropped each hit of more than 2 KiB with its header */
    bool shadows_returns;       /* Linux 6.11, and */
    bool shadows_calls;         /* Linux 7.2: see probe/shadow_stacks.h */
} CxpKernel;

/* Goes by the release, since -D has no access to tracefs. */
CxpKernel cxp_kernel_running(void);

/* False if the kernel would cut @path in two. */
bool cxp_definition_takes_path(const char *path);
/* Sets @line to the site's definition, with @path standing for its file. */
void cxp_definition_format(GString *line, const CxxprobeEvent *event, const CxxprobeSite *site, const char *path);
/* LIMIT if a line of @event, under any name, would be longer than the kernel reads. */
bool cxp_definition_check_length(const CxxprobeEvent *event, GError **error);
