/* The call chain of a recorded sample: the addresses that the kernel walked, and what unwinding adds to them. */
#pragma once
#include "samples/chain.h"
#include "samples/event.h"

typedef struct CxpSampleContext {
    CxpModules *modules;
    CxpProcess *process;
    const char *arch;  /* as uname has it */
    unsigned mode;     /* PERF_RECORD_MISC_USER, ... */
    bool has_returned; /* the sample is of a return probe */
} CxpSampleContext;

/* Starts @chain anew, and gives it at least one address. */
void cxp_sample_chain(CxpChain *chain, const CxpRawSample *sample, const CxpSampleContext *context);
