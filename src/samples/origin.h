/* Finds the file that a process had mapped when it was sampled, and refuses any other that has taken its place. */
#pragma once
#include "program/program.h"

#define CXP_KERNEL_NAME "[kernel.kallsyms]"
#define CXP_BPF_NAME "[bpf]"

typedef struct CxpModuleOptions {
    CxxprobeListener listener;
    const char *symfs;       /* look for the files under this folder first */
    const char *kallsyms;    /* name kernel code from this file */
    CxpProgram *const *open; /* programs that are open already, to borrow; it ends in NULL, or is NULL */
    bool with_parameters;    /* name functions with their parameter lists */
    bool no_inlines;         /* give only real functions */
    bool no_lines;           /* the caller will not look at files and lines */
    bool no_cache;           /* neither read nor write the index cache */
    bool is_live;            /* the processes are running now: also find their files through /proc/PID */
    bool trusts_any_owner;   /* also read JIT maps that are neither the user's nor root's */
} CxpModuleOptions;

/* What the kernel said of a mapped file. What is unknown is zero. */
typedef struct CxpFileIdentity {
    const char *path;
    const char *build_id; /* in hex */
    uint64_t inode, generation;
} CxpFileIdentity;

/* Where the samples come from. What is unknown is zero. */
typedef struct CxpOrigin {
    CxpModuleOptions options;
    GHashTable *build_ids;          /* in hex, by path. perf reads them from the files when the recording ends */
    char *host, *release;           /* as uname has them */
    struct timespec ended;          /* when the recording was last written */
    char *kernel_anchor;            /* a kernel symbol, */
    uint64_t kernel_anchor_address; /* and where it was: each boot moves the kernel */
    GHashTable *kernel_modules;     /* where each one started, by its name as kallsyms has it */
    /* In nanoseconds of the recording's clock. */
    uint64_t sample_time, last_sample_time; /* of the sample that is being read, and of the last of all */
} CxpOrigin;

void cxp_origin_init(CxpOrigin *self, const CxpModuleOptions *options);
void cxp_origin_clear(CxpOrigin *self);

/* Opens what @pid had mapped as @file. The error says why no file will do. */
CxpProgram *cxp_origin_open(const CxpOrigin *self, int32_t pid, const CxpFileIdentity *file, GError **error);
/* The path of the list of the sampled kernel's symbols. */
char *cxp_origin_kallsyms(const CxpOrigin *self, GError **error);
/* Refuses a file that is neither the user's nor root's: anybody could have left it there. */
bool cxp_origin_check_owner(const struct stat *status, const char *path, GError **error);
