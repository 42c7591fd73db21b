/* The BPF programs of a trace: the one that runs at each hit, and those that follow a command's family. */
#pragma once
#include "live/assembler.h"
#include "live/source.h"

/* Memory that the programs share with us. */
typedef struct CxpBpfShared {
    uint64_t is_on;
    CxpLosses losses;
    uint64_t hits[]; /* by point, if hits are only counted */
} CxpBpfShared;

typedef struct CxpBpfSetup {
    const CxpAttachment *attachment;
    int shared, ring; /* maps; no ring if hits are only counted */
    int family;       /* for a command, the set of its tasks */
} CxpBpfSetup;

/* A hit's cookie. Points whose reads compile to the same code have one shape, and share that code. */
static inline uint64_t cxp_bpf_cookie(uint32_t point, uint32_t shape)
{
    return (uint64_t)shape << 32 | point;
}

/* Room to leave in a program for all but the reads, and for choosing each shape. */
#define CXP_BPF_COMMON_LENGTH 1024
#define CXP_BPF_SHAPE_LENGTH 2

/* @shapes has a CxpPoint of each shape. In the ring, a record's @size is that of its stack, which comes last in the
 * space that was reserved for it. */
CxpAsm *cxp_bpf_hit_program(const CxpBpfSetup *setup, const GPtrArray *shapes);

/* For the tracepoints sched_process_exec, sched_process_fork and sched_process_exit. */
CxpAsm *cxp_bpf_exec_program(const CxpBpfSetup *setup);
CxpAsm *cxp_bpf_fork_program(const CxpBpfSetup *setup);
CxpAsm *cxp_bpf_exit_program(const CxpBpfSetup *setup);
