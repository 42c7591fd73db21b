/* The code that one process has mapped. */
#pragma once
#include "samples/modules.h"
#include "samples/unwinder.h"

typedef struct CxpProcess CxpProcess;

/* Starts with nothing mapped. @modules must outlive it. */
CxpProcess *cxp_process_new(CxpModules *modules, int32_t pid);
CxpProcess *cxp_process_fork(const CxpProcess *parent, int32_t pid);
void cxp_process_free(CxpProcess *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpProcess, cxp_process_free)

/* Adds executable memory, in place of whatever was there. */
void cxp_process_map(CxpProcess *self, uint64_t start, uint64_t size, uint64_t file_offset,
                     const CxpFileIdentity *file);
/* Adds what /proc/PID/maps lists now. False, with nothing changed, if the process is gone. */
bool cxp_process_read_maps(CxpProcess *self);

/* The module at a run-time address, and that address as the module counts. Never NULL. */
CxpModule *cxp_process_locate(CxpProcess *self, uint64_t addr, uint64_t *module_addr);
/* What unwinds its stacks. Borrowed until its maps change. */
CxpUnwinder *cxp_process_unwinder(CxpProcess *self);
