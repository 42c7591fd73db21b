/* perf events on every CPU, and a ring buffer for each CPU that they all write to. */
#pragma once
#include "live/source.h"
#include <linux/perf_event.h>

typedef struct CxpPerfRings CxpPerfRings;

/* @size is for all rings together, but none is made smaller than @least. Both are powers of two. */
CxpPerfRings *cxp_perf_rings_new(uint32_t size, uint32_t least);
void cxp_perf_rings_free(CxpPerfRings *self);

/* Opens an event, whose times will be those of cxp_now(). It sees every process, for the reader to choose from. Events
 * that a command's children inherit fall silent without a word: the kernel takes them from a process that runs a
 * set-id program, and inherited probes miss hits of a child after its exec. */
bool cxp_perf_rings_open(CxpPerfRings *self, struct perf_event_attr attributes, GError **error);
void cxp_perf_rings_start(CxpPerfRings *self);
void cxp_perf_rings_stop(CxpPerfRings *self);
/* How often the events have happened, whether or not there was room for their records. */
uint64_t cxp_perf_rings_count(const CxpPerfRings *self);
/* Closes the events. What is in the rings goes with them. */
void cxp_perf_rings_close(CxpPerfRings *self);
/* Can be polled for a ring that is filling up. */
int cxp_perf_rings_wakeup(const CxpPerfRings *self);

/* @record is whole, with its header. @ends_full_ring is set where later records may have found no room. */
typedef void (*CxpPerfVisitor)(void *data, CxpBytes record, bool ends_full_ring);
/* Returns a time up to which nothing more will arrive. */
uint64_t cxp_perf_rings_drain(CxpPerfRings *self, CxpPerfVisitor visit, void *data);
