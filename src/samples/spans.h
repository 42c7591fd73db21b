/* Stretches of run-time addresses, where a later one replaces as much of earlier ones as it covers. */
#pragma once
#include "base/range.h"

typedef struct CxpSpan {
    CxpRange range;
    uint64_t base; /* an address less this is an offset in the owner */
    void *owner;
} CxpSpan;

typedef struct CxpSpans CxpSpans;

CxpSpans *cxp_spans_new(void);
CxpSpans *cxp_spans_copy(const CxpSpans *self);
void cxp_spans_free(CxpSpans *self);

/* False if that changes nothing. */
bool cxp_spans_put(CxpSpans *self, CxpSpan span);
/* NULL if none holds @addr. Borrowed until the next change. */
const CxpSpan *cxp_spans_at(const CxpSpans *self, uint64_t addr);
/* The same, or else the next one above @addr. */
const CxpSpan *cxp_spans_from(const CxpSpans *self, uint64_t addr);
