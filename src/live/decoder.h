/* A value at one point: the reads that it takes, and what their results say. */
#pragma once
#include "live/record.h"

typedef struct CxpDecoder CxpDecoder;

/* Adds the reads to @point. @value must outlive the decoder. Of a string it keeps @string_size bytes at most. */
CxpDecoder *cxp_decoder_new(CxpPoint *point, const CxpValue *value, uint32_t string_size);
void cxp_decoder_free(CxpDecoder *self);
/* The datum is called by the value's expression, unless this gives it another name, which must outlive the decoder. */
void cxp_decoder_rename(CxpDecoder *self, const char *name);

/* It lasts as long as @record does, and until the next call. */
CxxprobeDatum cxp_decoder_read(const CxpDecoder *self, const CxpLiveRecord *record);
