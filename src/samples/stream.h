/* The records of one perf.data file or pipe, as they are stored. Those of perf record -z come inflated. */
#pragma once
#include "samples/record.h"

/* For a stream that goes on until the file or the pipe ends. */
#define CXP_STREAM_UNBOUNDED UINT64_MAX

typedef struct CxpStream CxpStream;

/* Reads at most @size bytes from where @fd stands. Borrows @fd. */
CxpStream *cxp_stream_new(int fd, uint64_t size);
void cxp_stream_free(CxpStream *self);

/* The next record, with the data that follows it if its type has some. It lasts until the next call.
 * False at the end, which is final; @error is set if that came too early. */
bool cxp_stream_next(CxpStream *self, CxpBytes *record, GError **error);
/* How many bytes were passed over to find the records after a damaged place. */
uint64_t cxp_stream_damaged_bytes(const CxpStream *self);
/* How many bytes of @fd have been used. */
uint64_t cxp_stream_position(const CxpStream *self);
