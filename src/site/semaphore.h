/* A USDT marker's semaphore: whether the kernel can raise it, and what in the program reads it. */
#pragma once
#include "code/flow.h"

typedef enum CxpSemaphoreKind {
    CXP_SEMAPHORE_RAISABLE,
    /* The kernel takes a file offset, and raises the first writable mapping that has it. lld and mold let two segments
     * share a page, and in a process that starts after the probe, that is then a copy which the program never reads. */
    CXP_SEMAPHORE_SHADOWED,
    CXP_SEMAPHORE_ZERO_FILLED, /* it is in .bss, and has no file offset */
    CXP_SEMAPHORE_INVALID,     /* it is not in writable memory */
} CxpSemaphoreKind;

/* Sets @file_offset for one that is raisable. */
CxpSemaphoreKind cxp_semaphore_kind(const CxpBinary *binary, uint64_t addr, uint64_t *file_offset);

/* The places in the program, as uint64_t, whose bytes may stand for @addr: in an instruction, a pointer, a relocation
 * or a dynamic symbol. NULL for a processor on which that cannot be told. */
GArray *cxp_semaphore_references(const CxpBinary *binary, const CxpArch *arch, uint64_t addr);

/* `if (semaphore)` around a marker. Its branch runs just as often as the marker would. */
typedef struct CxpGuard {
    uint32_t branch;
    uint32_t first;  /* of the straight code from there to the marker */
    bool only_moves; /* that code does nothing but copy the marker's arguments */
} CxpGuard;

/* Appends a CxpGuard for each way to the instruction @marker. False unless each way has one, which tests nothing but
 * one of @references. */
bool cxp_semaphore_find_guards(CxpFlow *flow, uint32_t marker, const GArray *references, GArray *guards);
/* Whether each of @guards has a branch of its own, to which the program comes while the semaphore is down. */
bool cxp_guards_are_independent(CxpFlow *flow, const GArray *guards);
