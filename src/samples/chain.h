/* A call chain: run-time addresses, innermost first, and then their frames with the inlined ones.
 * One chain serves sample after sample. */
#pragma once
#include "base/reader.h"
#include "samples/process.h"

/* How many real frames perf and the kernel keep by default. */
#define CXP_DEFAULT_CHAIN_DEPTH 127
#define CXP_MAX_UNWIND_REGISTERS 33

typedef struct CxpChain CxpChain;

/* A thread as it was at one moment. */
typedef struct CxpUserState {
    /* By DWARF number. x86-64: ax dx cx bx si di bp sp r8-r15. AArch64: x0-x30 sp. */
    uint64_t registers[CXP_MAX_UNWIND_REGISTERS];
    unsigned register_count;
    uint64_t pc;
    uint64_t stack_address; /* of the copy's first byte: the stack pointer */
    CxpBytes stack;
} CxpUserState;

/* It takes at most @max_depth addresses. */
CxpChain *cxp_chain_new(unsigned max_depth);
void cxp_chain_free(CxpChain *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpChain, cxp_chain_free)

/* Empties it. */
void cxp_chain_start(CxpChain *self);
/* Adds one address of user code. A return address is looked up at the byte before it, which is in the call. */
void cxp_chain_add(CxpChain *self, CxpProcess *process, uint64_t addr, bool is_return);
/* Adds @state's pc and its callers, found by call frame information: no frame pointers are needed. */
void cxp_chain_unwind(CxpChain *self, CxpProcess *process, const CxpUserState *state);
/* What has been added. The array lasts until the chain changes, the frames as long as the CxpModules. */
CxxprobeStack cxp_chain_stack(const CxpChain *self);
