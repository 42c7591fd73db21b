/* A function's stack frame, from its call frame information. Everything is counted from the canonical frame address
 * (CFA), the stack pointer before the call, since that alone stays the same from the entry to the return. */
#pragma once
#include "probe/scene.h"

/* The CFA at the place that the site stands for. NULL if nothing tells of it. */
CxpFormula *cxp_stack_frame_address(const CxpScene *scene);
/* LLVM counts from the stack or frame pointer as the prologue leaves it. This is how far below the CFA that is. */
bool cxp_stack_frame_depth(const CxpScene *scene, uint64_t base_register, int64_t *depth);
