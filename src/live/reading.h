/* A value at one point: the reads that it takes, and what their results say. */
#pragma once
#include "live/record.h"

typedef struct CxpReading CxpReading;

/* Adds the reads to @point. @value must outlive the reading. Of a string it keeps @string_size bytes at most. */
CxpReading *cxp_reading_new(CxpPoint *point, const CxpValue *value, uint32_t string_size);
void cxp_reading_free(CxpReading *self);

/* It lasts as long as @record does, and until the next call. */
CxxprobeDatum cxp_reading_decode(const CxpReading *self, const CxpLiveRecord *record);
