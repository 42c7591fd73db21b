/* Finds a thread's callers from its registers and a copy of its stack, with libdwfl. */
#pragma once
#include "samples/module.h"
#include "samples/spans.h"

#define CXP_MAX_UNWIND_REGISTERS 33

typedef struct CxpUnwinder CxpUnwinder;

/* A thread as it was at one moment. */
typedef struct CxpUserState {
    /* By DWARF number. x86-64: ax dx cx bx si di bp sp r8-r15. AArch64: x0-x30 sp. */
    uint64_t registers[CXP_MAX_UNWIND_REGISTERS];
    unsigned register_count;
    uint64_t pc;
    bool has_returned;      /* a return probe: @pc is where the caller goes on, and may be on its next line */
    uint64_t stack_address; /* of the copy's first byte: the stack pointer */
    CxpBytes stack;
} CxpUserState;

/* Takes an address inside the call, for each caller. Returning false ends the walk. */
typedef bool (*CxpUnwindVisitor)(void *data, uint64_t addr);

/* @maps holds spans that CxpModules own. It must not change while the unwinder lives. */
CxpUnwinder *cxp_unwinder_new(const CxpSpans *maps);
void cxp_unwinder_free(CxpUnwinder *self);

typedef enum CxpUnwindEnd {
    CXP_UNWIND_AT_OUTERMOST,
    CXP_UNWIND_PAST_COPY, /* the stack is deeper than its copy */
    CXP_UNWIND_STOPPED,   /* by the visitor, or by code that gives no way on */
} CxpUnwindEnd;

CxpUnwindEnd cxp_unwinder_walk(CxpUnwinder *self, const CxpUserState *state, CxpUnwindVisitor visit, void *data);
