/* A function's stack frame, from its call frame information. Everything is counted from the canonical frame address
 * (CFA), the stack pointer before the call, since that alone stays the same from the entry to the return. */
#pragma once
#include "value/scene.h"

/* In @range, the CFA is @depth above @base_register. */
typedef struct CxpFrameRow {
    CxpRange range;
    uint8_t base_register;
    int64_t depth;
} CxpFrameRow;

/* The one that holds at @addr, from there on. False if there is none, or the CFA is not just in a register. */
bool cxp_stack_frame_row(const CxpScene *scene, uint64_t addr, CxpFrameRow *row);
/* The CFA at the place that the site stands for. NULL if nothing tells of it. */
CxpFormula *cxp_stack_frame_address(const CxpScene *scene);
/* LLVM counts from the stack or frame pointer as the prologue leaves it. This is how far below the CFA that is. */
bool cxp_stack_frame_depth(const CxpScene *scene, uint64_t base_register, int64_t *depth);
/* Whether the function keeps either of the first two argument registers for its caller, as under ms_abi. */
bool cxp_stack_frame_saves_arguments(const CxpScene *scene);
