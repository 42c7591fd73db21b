/* The fields of probes and tracepoints, printed by the formats that the recording carries. */
#pragma once
#include "base/reader.h"

typedef struct CxpTracepoint CxpTracepoint;

/* Adds each format in perf's tracing data to @by_id, which frees with cxp_tracepoint_free(). False if it is damaged. */
bool cxp_tracepoints_read(CxpReader data, GHashTable *by_id);
void cxp_tracepoint_free(CxpTracepoint *self);

/* Whether it is a return probe of the kernel's, which fires with the caller's address. */
bool cxp_tracepoint_has_returned(const CxpTracepoint *self);
/* Appends what the format's "print fmt" makes of @record. Where that takes more than printf, as some of the kernel's
 * own tracepoints do, it appends NAME=VALUE for each field. */
void cxp_tracepoint_print(const CxpTracepoint *self, CxpBytes record, GString *out);
