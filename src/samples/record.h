/* The records of a perf ring buffer or a perf.data file. */
#pragma once
#include "base/reader.h"
#include <linux/perf_event.h>

/* What perf adds to the kernel's record types. */
enum {
    CXP_RECORD_FIRST_OF_PERF = 64,
    CXP_RECORD_ATTR = 64,
    CXP_RECORD_TRACING_DATA = 66,
    CXP_RECORD_BUILD_ID = 67,
    CXP_RECORD_FINISHED_ROUND = 68,
    CXP_RECORD_AUXTRACE = 71,
    CXP_RECORD_EVENT_UPDATE = 78,
    CXP_RECORD_FEATURE = 80,
    CXP_RECORD_COMPRESSED = 81,
    CXP_RECORD_COMPRESSED2 = 83,
};

#define CXP_RECORD_HEADER_BYTES sizeof(struct perf_event_header)
#define CXP_BUILD_ID_BYTES 20

typedef struct CxpRecord {
    uint32_t type;
    uint16_t misc, size;
    CxpReader body; /* it has failed if there is no whole header */
} CxpRecord;

static inline CxpRecord cxp_record_parse(CxpBytes bytes)
{
    CxpRecord self = {.body = cxp_reader_at(bytes, 0)};
    self.type = cxp_reader_u32(&self.body);
    self.misc = cxp_reader_u16(&self.body);
    self.size = cxp_reader_u16(&self.body);
    return self;
}

static inline unsigned cxp_record_mode(const CxpRecord *self)
{
    return self->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}
