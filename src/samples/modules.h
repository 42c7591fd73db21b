/* The files and other stretches of code that sampled processes had mapped, shared by all those processes. Each is
 * opened when an address in it is first asked about, and only if it is still what was mapped. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

typedef struct CxpModules CxpModules;
typedef struct CxpModule CxpModule;

typedef struct CxpModuleOptions {
    CxxprobeListener listener;
    const char *symfs;     /* look for the files under this folder */
    bool with_parameters;  /* name functions with their parameter lists */
    bool no_inlines;       /* give only real functions */
    bool no_lines;         /* the caller will not look at files and lines */
    bool is_live;          /* the processes are running now: find their files through /proc/PID/root */
    bool trusts_any_owner; /* also read JIT maps that are neither the user's nor root's */
} CxpModuleOptions;

/* What the kernel said of a mapped file. What is unknown is zero. */
typedef struct CxpFileIdentity {
    const char *path;
    const char *build_id; /* in hex */
    uint64_t inode, generation;
} CxpFileIdentity;

/* Copies @options, but not its strings. */
CxpModules *cxp_modules_new(const CxpModuleOptions *options);
void cxp_modules_free(CxpModules *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpModules, cxp_modules_free)
