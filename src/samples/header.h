/* What a recording says of itself: its events, its machine and the build ids of its files. A file has this before and
 * after its records; a pipe has it in records of perf's own. */
#pragma once
#include "samples/event.h"
#include "samples/origin.h"

typedef struct CxpHeader {
    CxpOrigin *origin; /* borrowed, and filled in */
    CxpRecordedEvents *events;
    GHashTable *tracepoints; /* CxpTracepoint, by its events' config */
    char *arch, *perf_version, *command_line;

    uint64_t data_size;  /* CXP_STREAM_UNBOUNDED if it is not known */
    bool is_unfinished;  /* perf record was killed before it wrote the size */
    bool is_damaged;     /* some of what describes the records is missing */
    bool has_more_files; /* perf record --threads */
} CxpHeader;

void cxp_header_init(CxpHeader *self, CxpOrigin *origin);
void cxp_header_clear(CxpHeader *self);

/* Leaves @fd at the first record. Messages are to follow the recording's name. */
bool cxp_header_read(CxpHeader *self, int fd, GError **error);
/* Takes one of perf's own records. */
void cxp_header_apply(CxpHeader *self, CxpRecord *record);
