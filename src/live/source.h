/* Where records come from: the two ways of attaching probes, and the kernel's news of processes. */
#pragma once
#include "live/batch.h"

typedef enum CxpScopeKind {
    CXP_SCOPE_EVERYONE, /* but ourselves */
    CXP_SCOPE_PROCESS,  /* the threads of one process */
    CXP_SCOPE_COMMAND,  /* a child of ours from its next exec on, and all that descend from it */
} CxpScopeKind;

typedef struct CxpScope {
    CxpScopeKind kind;
    int pid;
} CxpScope;

typedef struct CxpAttachment {
    const CxpPoint *points; /* they must outlive the source */
    size_t point_count;
    CxpScope scope;
    uint32_t buffer_size; /* a power of two */
    uint32_t stack_size;  /* a multiple of CXP_STACK_PIECE; 0 for no stacks */
    bool counts_only;     /* a source may count the hits of each point instead of giving records */
    const CxxprobeListener *listener;
} CxpAttachment;

/* No page is smaller, so such a piece of memory can be read whole or not at all. */
#define CXP_STACK_PIECE 4096

typedef struct CxpLosses {
    uint64_t hits;
    uint64_t tasks; /* threads of a command that were too many to follow */
} CxpLosses;

/* Each source's struct begins with this one. It gives records as soon as it is made. */
typedef struct CxpSource CxpSource;
struct CxpSource {
    /* Moves what has arrived to @batch. Returns a time up to which nothing more will arrive. */
    uint64_t (*drain)(CxpSource *self, CxpBatch *batch);
    /* Ends the hits at once. */
    void (*stop)(CxpSource *self);
    /* Takes the probes out, which is slow. Hits that were under way at the stop can be drained after it. */
    void (*detach)(CxpSource *self);
    /* After the last drain. Adds to @losses, and to @hits, by point, those that were counted and not recorded. */
    void (*add_totals)(CxpSource *self, CxpLosses *losses, uint64_t *hits);
    void (*free)(CxpSource *self);
    int wakeup;          /* can be polled for a buffer that is filling up */
    uint64_t start_time; /* no hit is earlier */
};

static inline void cxp_source_free(CxpSource *self)
{
    if (self)
        self->free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpSource, cxp_source_free)

/* uprobe_multi links, for a kernel that passes cxp_bpf_check_support(). */
CxpSource *cxp_bpf_source_new(const CxpAttachment *attachment, GError **error);
/* Events in tracefs, read through perf. For a command it gives every process's hits: see live/family.h. */
CxpSource *cxp_tracefs_source_new(const CxpAttachment *attachment, GError **error);

static inline CxpSource *cxp_hit_source_new(CxxprobeTraceMechanism mechanism, const CxpAttachment *attachment,
                                            GError **error)
{
    return (mechanism == CXXPROBE_TRACE_BY_BPF ? cxp_bpf_source_new : cxp_tracefs_source_new)(attachment, error);
}

/* No hits, but CXP_LIVE_TASK of every process: what one had mapped is needed after it has gone. */
CxpSource *cxp_task_source_new(bool with_mappings, GError **error);
