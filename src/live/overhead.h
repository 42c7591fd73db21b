/* What probes add to the time of a call, measured on an empty function of our own. */
#pragma once
#include "cxxprobe.h"

typedef struct CxpOverhead {
    uint64_t timing_error_ns; /* the time that is reported for the empty function */
    uint64_t per_call_ns;
} CxpOverhead;

/* @is_stepped: the entry is an instruction that the kernel cannot emulate. Zeros if it cannot be measured. */
CxpOverhead cxp_overhead_measure(const CxxprobeTraceOptions *options, bool is_stepped);
