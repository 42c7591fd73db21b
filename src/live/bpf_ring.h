/* Our end of a BPF ring buffer, which the programs of live/bpf_programs.h write to. */
#pragma once
#include "live/source.h"

typedef struct CxpBpfRing CxpBpfRing;

/* @attachment must outlive it. */
CxpBpfRing *cxp_bpf_ring_new(const CxpAttachment *attachment, GError **error);
void cxp_bpf_ring_free(CxpBpfRing *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpBpfRing, cxp_bpf_ring_free)

int cxp_bpf_ring_map(const CxpBpfRing *self);
/* As CxpSource's drain. */
uint64_t cxp_bpf_ring_drain(CxpBpfRing *self, CxpBatch *batch);
