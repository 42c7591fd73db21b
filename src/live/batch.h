/* Records on their way from the kernel. They arrive a little out of order, and are passed on in order. */
#pragma once
#include "live/record.h"

typedef struct CxpBatch CxpBatch;

CxpBatch *cxp_batch_new(void);
void cxp_batch_free(CxpBatch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpBatch, cxp_batch_free)

/* Adds @size bytes that start as @header does, and returns them for the caller to fill before the next call. */
CxpLiveRecord *cxp_batch_add(CxpBatch *self, const CxpLiveRecord *header, uint32_t size);
/* Sorts by time, and moves the records that are later than @time to a new batch. Equal times keep their order. */
CxpBatch *cxp_batch_split(CxpBatch *self, uint64_t time);

size_t cxp_batch_count(const CxpBatch *self);
const CxpLiveRecord *cxp_batch_record(const CxpBatch *self, size_t index);
/* The memory that its records take. */
size_t cxp_batch_size(const CxpBatch *self);
