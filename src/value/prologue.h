/* The debug info often gives a variable one stack slot for all of its function, also where the slot has yet to be
 * filled. This follows the moves at the start of the function, as far as its first branch or call. */
#pragma once
#include "value/scene.h"

/* Where the @size bytes that end up @cfa_offset from the CFA are at the entry. A lost piece if that cannot be told. */
CxpPiece cxp_prologue_origin(const CxpScene *scene, int32_t cfa_offset, uint8_t size);

typedef enum CxpSlotState {
    CXP_SLOT_UNKNOWN,
    CXP_SLOT_EMPTY, /* some of it is first written after the site */
    CXP_SLOT_FILLED,
} CxpSlotState;

CxpSlotState cxp_prologue_slot_state(const CxpScene *scene, int32_t cfa_offset, uint8_t size);
/* The address after the instruction that completes the slot; 0 if none writes to it. */
uint64_t cxp_prologue_filled_at(const CxpScene *scene, int32_t cfa_offset, uint8_t size);

/* Whether the code from the entry on reads one of @registers before it has set it, if it takes no branch. Calls do not
 * count as setting it: a profiler's leaves the arguments alone. */
bool cxp_prologue_takes(const CxpScene *scene, uint64_t registers);

/* Makes @moved the scene's entry site as it is at @addr. False unless each call gets there exactly once. */
bool cxp_prologue_skip(const CxpScene *scene, uint64_t addr, CxpSite *moved);
