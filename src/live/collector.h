/* A thread that empties the kernel's buffers while the caller is busy with debug info or a slow terminal. It also ends
 * the trace: on request, at a deadline, or when a process ends. */
#pragma once
#include "live/source.h"

typedef struct CxpCollector CxpCollector;

typedef struct CxpCollection {
    CxpSource *hits;
    CxpSource *tasks;  /* or NULL */
    int stop, process; /* it ends when either can be read; -1 for none */
    uint64_t deadline; /* by cxp_now() */
} CxpCollection;

/* The sources are the thread's until it is freed. */
CxpCollector *cxp_collector_start(const CxpCollection *collection, GError **error);
/* Waits for records, which are in time order, also from batch to batch. NULL after the last one: the probes are out. */
CxpBatch *cxp_collector_next(CxpCollector *self);
/* These two are for after the last batch. */
uint64_t cxp_collector_end_time(const CxpCollector *self);
void cxp_collector_free(CxpCollector *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpCollector, cxp_collector_free)
