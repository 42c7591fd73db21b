/* The bpf() system call. Whatever it makes lives as long as its descriptor, so nothing outlasts the process.
 * Each function that makes something returns a descriptor, or -1. */
#pragma once
#include "live/assembler.h"

/* One link: a program on any number of places in one file. The arrays have @count elements. */
typedef struct CxpUprobeLink {
    int program;
    const char *path;
    const uint64_t *offsets, *semaphore_offsets, *cookies;
    uint32_t count;
    int pid; /* 0 for every process */
    bool on_return;
} CxpUprobeLink;

/* False, with the reason, unless we may make uprobe_multi links (Linux 6.6) and they see all threads of a process. */
bool cxp_bpf_check_support(GError **error);

int cxp_bpf_new_ring(uint32_t size, GError **error);
/* An array whose one element has @size bytes. It is for mmap(). */
int cxp_bpf_new_memory(uint32_t size, GError **error);
/* A hash of 64-bit keys, with a byte for a value. */
int cxp_bpf_new_set(uint32_t capacity, GError **error);

/* The program may sleep, so it can read pages that the target has not touched yet. */
int cxp_bpf_load_uprobe(CxpAsm *code, GError **error);
int cxp_bpf_link_uprobes(const CxpUprobeLink *link, GError **error);
/* Loads @code and runs it at the kernel's @tracepoint, whose arguments are its context. */
int cxp_bpf_hook_tracepoint(const char *tracepoint, CxpAsm *code, GError **error);
