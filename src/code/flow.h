/* One function's instructions, decoded from the starts of its ranges, and the ways between them.
 * It reads only the program's bytes, so threads may each work on their own. */
#pragma once
#include "arch/arch.h"
#include "elf/binary.h"

#define CXP_NO_INSTRUCTION UINT32_MAX
/* Only this much of one function is decoded. */
#define CXP_MAX_FUNCTION_BYTES (UINT64_C(64) << 20)

typedef enum CxpDirection {
    CXP_FORWARD,
    CXP_BACKWARD,
} CxpDirection;

typedef enum CxpFlowSource {
    CXP_FROM_ENTRY,
    CXP_FROM_ROOTS,
} CxpFlowSource;

typedef struct CxpNeighbours {
    const uint32_t *indexes;
    uint32_t count;
} CxpNeighbours;

/* Instructions that follow one another. */
typedef struct CxpStretch {
    uint32_t first, end;
} CxpStretch;

typedef struct CxpFlowGraph CxpFlowGraph;

typedef struct CxpFlow {
    const CxpBinary *binary;
    const CxpArch *arch;
    CxpInstruction *instructions; /* in address order */
    uint32_t count;
    uint32_t entry;  /* or CXP_NO_INSTRUCTION */
    bool is_whole;   /* every byte of the ranges was decoded */
    uint8_t *stores; /* by instruction: 0 until it is known, and then 1 plus the answer */
    CxpFlowGraph *graph;
    uint32_t *places[2]; /* for code/flow_firsts.h, by CxpFlowSource */
} CxpFlow;

/* @ranges holds CxpRange. Each is decoded up to the first bytes that are no instruction. */
CxpFlow *cxp_flow_new(const CxpBinary *binary, const CxpArch *arch, const GArray *ranges, uint64_t entry_addr);
/* Of one range, which is entered at its start. */
CxpFlow *cxp_flow_of_range(const CxpBinary *binary, const CxpArch *arch, CxpRange range);
void cxp_flow_free(CxpFlow *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpFlow, cxp_flow_free)

/* The instruction that starts at @addr, and the one that holds it; or CXP_NO_INSTRUCTION. */
uint32_t cxp_flow_at(const CxpFlow *self, uint64_t addr);
uint32_t cxp_flow_holding(const CxpFlow *self, uint64_t addr);
/* The instructions in @range. None unless one starts where it does. */
CxpStretch cxp_flow_stretch(const CxpFlow *self, CxpRange range);
/* Whether @addr is just past a range. Clang sends what cannot happen there, as jumps and as cases of a switch. */
bool cxp_flow_ends_at(const CxpFlow *self, uint64_t addr);
/* What was decoded, as CxpRange, in order. */
GArray *cxp_flow_ranges(const CxpFlow *self);
CxpEffects cxp_flow_effects(const CxpFlow *self, uint32_t index);
/* Whether it changes memory. The answer is kept. */
bool cxp_flow_stores(const CxpFlow *self, uint32_t index);
/* Whether it is a call, a store or a branch, which an optimiser cannot move about as it does arithmetic. */
bool cxp_flow_stays_put(const CxpFlow *self, uint32_t index);
/* Whether it may have a loop. */
bool cxp_flow_jumps_back(const CxpFlow *self);
/* What is wrong with an instruction that is CXP_PROBING_UNSAFE. */
const char *cxp_flow_hazard(const CxpFlow *self, uint32_t index);

/* The graph is built on first use. Calls are taken to return, but for those of code/dead_ends.h. */

CxpNeighbours cxp_flow_neighbours(CxpFlow *self, uint32_t index, CxpDirection direction);
/* Whether control can come to @index from outside the graph: it is the entry, or nothing leads to it and it is no
 * padding. So are landing pads, and the labels of jumps that could not be followed. */
bool cxp_flow_is_root(CxpFlow *self, uint32_t index);
/* All of those. */
CxpNeighbours cxp_flow_roots(CxpFlow *self);
/* Whether @index is a nop that only aligns the label after it, and never runs. */
bool cxp_flow_is_padding(CxpFlow *self, uint32_t index);
/* Whether control can go from @index to somewhere that is not among its neighbours. */
bool cxp_flow_may_leave(CxpFlow *self, uint32_t index);
/* Whether @index has one neighbour ahead, and control always goes there. */
bool cxp_flow_always_goes_on(CxpFlow *self, uint32_t index);
/* Whether an indirect jump is that of a switch. */
bool cxp_flow_is_switch(CxpFlow *self, uint32_t index);

/* Called once for each instruction that a walk comes to. False not to go on through it. It must not start a walk. */
typedef bool (*CxpFlowVisitor)(void *data, uint32_t index);
/* Starts at the neighbours of @from, which is visited only if a way leads back to it. NULL goes through everything. */
void cxp_flow_walk(CxpFlow *self, uint32_t from, CxpDirection direction, CxpFlowVisitor visit, void *data);
/* These go forward, or back, from @count instructions, which are visited too. */
void cxp_flow_walk_from(CxpFlow *self, const uint32_t *firsts, uint32_t count, CxpFlowVisitor visit, void *data);
void cxp_flow_walk_back_from(CxpFlow *self, const uint32_t *lasts, uint32_t count, CxpFlowVisitor visit, void *data);
/* Whether the last walk came to @index. */
bool cxp_flow_was_reached(const CxpFlow *self, uint32_t index);
