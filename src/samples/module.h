/* One file, one process's JIT code or the kernel, and the frames at its addresses. */
#pragma once
#include "samples/origin.h"

typedef struct CxpModule CxpModule;

typedef enum CxpModuleKind {
    CXP_MODULE_FILE, /* its addresses are file offsets; those of the others are run-time addresses */
    CXP_MODULE_JIT,
    CXP_MODULE_KERNEL,
    CXP_MODULE_NAMELESS, /* "[vsyscall]", "[uprobes]"; or without a path, no mapping at all */
} CxpModuleKind;

typedef struct CxpModuleFrames {
    size_t count; /* at least one */
    CxxprobeStackFrame frames[];
} CxpModuleFrames;

/* Copies @file, and reads nothing yet. @origin must outlive it. */
CxpModule *cxp_module_new(const CxpOrigin *origin, CxpModuleKind kind, int32_t pid, const CxpFileIdentity *file);
CxpModule *cxp_module_new_bpf(const CxpOrigin *origin, const char *name, CxpRange range);
void cxp_module_free(CxpModule *self);

CxpModuleKind cxp_module_kind(const CxpModule *self);
/* NULL for what is no file, and for a file that cannot be had. The listener is told why, once. */
CxpProgram *cxp_module_program(CxpModule *self);
/* Warns, unless it has already, if the file has been cut short since it gave its names. */
void cxp_module_check(CxpModule *self);
/* Its call frame information, as samples/call_frames.h makes it. NULL likewise. */
Elf *cxp_module_unwind_elf(CxpModule *self);
/* Whether that is in a PLT stub, on the way to its jump. */
bool cxp_module_has_stub_at(CxpModule *self, uint64_t file_offset);
/* Innermost first. They belong to the module. A return address is looked up at the byte before it. */
const CxpModuleFrames *cxp_module_frames(CxpModule *self, uint64_t addr, bool is_return);

/* For the kernel's module, before its first use: its frames stay without names until they are settled. */
void cxp_module_defer_names(CxpModule *self);
bool cxp_module_owes_names(const CxpModule *self);
/* May call @meanwhile, which may ask for more frames, while another thread reads the names. */
void cxp_module_settle_names(CxpModule *self, void (*meanwhile)(void *), void *data);
