/* Compiles a point's reads to BPF. */
#pragma once
#include "live/assembler.h"
#include "live/record.h"

/* The code expects these two registers, and keeps them. */
enum {
    CXP_BPF_CONTEXT = BPF_REG_6, /* the thread's struct pt_regs */
    CXP_BPF_RECORD = BPF_REG_7,  /* the CxpLiveRecord to fill */
};

/* It uses the top of the BPF stack, this many bytes. */
#define CXP_BPF_FETCH_STACK (8 * (CXP_MAX_FORMULA_DEPTH + 2))

void cxp_bpf_emit_reads(CxpAsm *code, const CxpPoint *point);
