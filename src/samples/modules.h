/* The files and other stretches of code that sampled processes had mapped, shared by all those processes. Each is
 * opened when an address in it is first asked about, and only if it is still what was mapped. */
#pragma once
#include "samples/module.h"

typedef struct CxpModules CxpModules;

/* Copies @options, but not its strings. */
CxpModules *cxp_modules_new(const CxpModuleOptions *options);
void cxp_modules_free(CxpModules *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpModules, cxp_modules_free)

/* For a recording to fill in, before it asks about addresses. */
CxpOrigin *cxp_modules_origin(CxpModules *self);

/* At the end: cxp_module_check() for each. */
void cxp_modules_check(CxpModules *self);

/* Tells of a BPF program, in place of whatever was there. */
void cxp_modules_add_bpf(CxpModules *self, const char *name, CxpRange range);

/* The module of what process @pid has mapped. All of these are borrowed. */
CxpModule *cxp_modules_mapped(CxpModules *self, int32_t pid, const CxpFileIdentity *file);
/* The kernel, or the BPF program at @addr. */
CxpModule *cxp_modules_kernel(CxpModules *self, uint64_t addr);
/* The one that stands for addresses where nothing is known to be mapped. */
CxpModule *cxp_modules_nowhere(CxpModules *self);
