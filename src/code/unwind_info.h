/* What a program's .eh_frame says about its code. Stripping leaves it in. */
#pragma once
#include "arch/arch.h"
#include "program/program.h"

/* The bounds of the function, or the cold part, that holds @addr. Threads may call this at once. */
bool cxp_unwind_info_extent(const CxpBinary *binary, uint64_t addr, CxpRange *extent);

typedef enum CxpFrameState {
    CXP_FRAME_UNKNOWN,
    CXP_FRAME_NONE, /* the stack is as it was at the entry */
    CXP_FRAME_UP,
} CxpFrameState;

CxpFrameState cxp_unwind_info_frame_state(CxpProgram *program, const CxpArch *arch, uint64_t addr);
