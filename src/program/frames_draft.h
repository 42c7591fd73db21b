/* What the DWARF of one unit says of an address: the part of an answer that any thread can make. */
#pragma once
#include "program/program.h"

typedef enum CxpFramesLoss {
    CXP_LOST_LINES,
    CXP_LOST_INLINED_FRAMES,
    CXP_LOST_NAMES,
    CXP_LOSS_COUNT,
} CxpFramesLoss;

typedef struct CxpFramesDraft {
    CxxprobeFrames public; /* the last frame has no symbol yet */
    CxpDieAddress body;    /* zero if there is none */
    const char *linkage;   /* the body's name, or NULL */
    GError *damage[CXP_LOSS_COUNT];
    CxxprobeFrame frames[];
} CxpFramesDraft;

/* One thread at a time may use a drafter, and others those of other units. */
typedef struct CxpFramesDrafter CxpFramesDrafter;

/* That of the unit at @info_offset. It belongs to the program. Not for workers. */
CxpFramesDrafter *cxp_frames_drafter_of(CxpProgram *program, uint64_t info_offset);
/* Quickest for rising addresses. The caller frees the result, and its errors. */
CxpFramesDraft *cxp_frames_draft(CxpFramesDrafter *self, uint64_t addr);
/* For an address in no unit. @damage, which may be NULL, is why none was found. */
CxpFramesDraft *cxp_frames_draft_blank(const GError *damage);
