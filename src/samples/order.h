/* Puts records in time order. perf writes the buffers of the CPUs one after another, in rounds, so a record can be let
 * out once the round after its own has ended. */
#pragma once
#include "base/reader.h"

typedef struct CxpOrder CxpOrder;

/* When it holds more than @max_bytes it lets the older half out, rounds or not. */
CxpOrder *cxp_order_new(size_t max_bytes);
void cxp_order_free(CxpOrder *self);

/* These three may be called only while nothing is waiting to be taken. @record is copied. */
void cxp_order_put(CxpOrder *self, uint64_t time, CxpBytes record);
void cxp_order_end_round(CxpOrder *self);
void cxp_order_end(CxpOrder *self);

/* False if none may be let out yet. The record lasts until the next is taken. */
bool cxp_order_take(CxpOrder *self, CxpBytes *record);
