/* A call chain: run-time addresses, innermost first, and then their frames with the inlined ones.
 * One chain serves sample after sample. */
#pragma once
#include "samples/process.h"

/* How many real frames perf and the kernel keep by default. */
#define CXP_DEFAULT_CHAIN_DEPTH 127

typedef struct CxpChain CxpChain;

/* It takes at most @max_depth addresses. */
CxpChain *cxp_chain_new(unsigned max_depth);
void cxp_chain_free(CxpChain *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpChain, cxp_chain_free)

/* Empties it. */
void cxp_chain_start(CxpChain *self);
/* Adds one address of user code. A return address is looked up at the byte before it, which is in the call. */
void cxp_chain_add(CxpChain *self, CxpProcess *process, uint64_t addr, bool is_return);
/* The same for an address of a module that no process maps. */
void cxp_chain_add_from(CxpChain *self, CxpModule *module, uint64_t module_addr, bool is_return);
/* Adds @state's pc and its callers, found by call frame information: no frame pointers are needed. */
void cxp_chain_unwind(CxpChain *self, CxpProcess *process, const CxpUserState *state);
/* Whether unwinding came to the end of the stack's copy before it came to the outermost frame. */
bool cxp_chain_ran_past_copy(const CxpChain *self);
/* What has been added. The array lasts until the chain changes, the frames as long as the CxpModules. */
CxxprobeStack cxp_chain_stack(const CxpChain *self);
