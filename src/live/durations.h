/* The times that calls took, in memory that does not grow with their number. */
#pragma once
#include "cxxprobe.h"

typedef struct CxpDurations CxpDurations;

CxpDurations *cxp_durations_new(void);
void cxp_durations_free(CxpDurations *self);

void cxp_durations_add(CxpDurations *self, uint64_t nanoseconds);
/* Sets the count, the times and the buckets of @latency. The buckets belong to @self. */
void cxp_durations_summarise(CxpDurations *self, CxxprobeLatency *latency);
