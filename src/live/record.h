/* What the kernel is asked to read at each probed instruction, and the record in which the answer comes back.
 * Both ways of attaching (live/source.h) take these points and give these records. */
#pragma once
#include "value/value.h"
#include <time.h>

typedef enum CxpReadKind {
    CXP_READ_NUMBER, /* what @formula gives */
    CXP_READ_STRING, /* the bytes at @formula, as far as a NUL or beyond it */
    CXP_READ_BYTES,  /* as many bytes at @formula as @length gives */
} CxpReadKind;

typedef struct CxpRead {
    CxpReadKind kind;
    CxpFormula *formula, *length;
    uint32_t capacity; /* the most bytes that are kept */
    uint32_t slot;     /* where its CxpSlot is in the record */
} CxpRead;

/* One instruction. However many sites are there, it is probed once. */
typedef struct CxpPoint {
    const char *path;
    uint64_t file_offset, semaphore_offset;
    const CxpSite *semaphore_site; /* a marker here whose semaphore is ours to raise, or NULL */
    bool on_return;                /* use the kernel's return probe */
    bool is_emulated;

    /* Needed only by reads. */
    CxpProgram *program;
    const CxpSite *site;

    GArray *reads;        /* CxpRead */
    uint32_t record_size; /* without a stack */
} CxpPoint;

/* Besides the index of a point, a record can be one of these. */
#define CXP_LIVE_GAP UINT32_MAX        /* hits may have been lost about now */
#define CXP_LIVE_TASK (UINT32_MAX - 1) /* a perf record follows: a mapping, a fork, an exec or an exit */

/* Followed by a CxpSlot for each read, and then by the top of the stack if that was asked for. */
typedef struct CxpLiveRecord {
    uint64_t time; /* by cxp_now() */
    uint32_t size; /* with all that follows */
    uint32_t point;
    uint64_t space;   /* tells processes apart, even those that have no id in our pid namespace */
    int32_t tid, pid; /* in the order of struct bpf_pidns_info */
    uint64_t pc;
    uint64_t lost; /* differs between two records if hits were lost in between, unless a gap says so */
    char thread_name[16];
} CxpLiveRecord;

typedef struct CxpSlot {
    uint64_t number; /* for CXP_READ_BYTES, the whole length */
    uint32_t size;   /* of @bytes */
    uint32_t failed; /* not 0: some memory on the way could not be read, and nothing else here holds */
    uint8_t bytes[];
} CxpSlot;

static inline const CxpSlot *cxp_record_slot(const CxpLiveRecord *self, uint32_t slot)
{
    return (const CxpSlot *)((const uint8_t *)self + slot);
}

/* What follows its first @offset bytes. */
static inline CxpBytes cxp_record_rest(const CxpLiveRecord *self, uint32_t offset)
{
    return (CxpBytes){(const uint8_t *)self + offset, self->size - offset};
}

static inline uint32_t cxp_align8(uint32_t size)
{
    return (size + 7) & ~7U;
}

/* CLOCK_MONOTONIC, in nanoseconds. */
static inline uint64_t cxp_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Sets up a point whose other members the caller fills. */
void cxp_point_init(CxpPoint *self);
void cxp_point_clear(CxpPoint *self);
/* Takes over @read's formulas, and returns its slot. The same read twice is done once. */
uint32_t cxp_point_add_read(CxpPoint *self, CxpRead read);
uint32_t cxp_point_add_register(CxpPoint *self, unsigned number);
/* The processor that we run on, and so all that we trace. */
const CxpArch *cxp_host_arch(void);
