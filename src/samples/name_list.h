/* Names of code that is in no ELF file, from the text that lists them: the kernel's kallsyms, a JIT's map. */
#pragma once
#include "samples/origin.h"

typedef struct CxpNameList CxpNameList;

typedef struct CxpListedName {
    const char *name;   /* equal names of a JIT are one pointer */
    const char *module; /* "[ext4]" for a kernel module's symbol, else NULL */
    uint64_t start;
} CxpListedName;

/* Reading kallsyms takes 50 ms. So @meanwhile, unless it is NULL, is called on this thread while another does so.
 * It may change @origin, and that has no effect on the list. */
CxpNameList *cxp_name_list_of_kernel(const CxpOrigin *origin, void (*meanwhile)(void *), void *data, GError **error);
CxpNameList *cxp_name_list_of_jit(const CxpOrigin *origin, const char *path, GError **error);
CxpNameList *cxp_name_list_of_one(const char *name, CxpRange range);
void cxp_name_list_free(CxpNameList *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpNameList, cxp_name_list_free)

/* The strings belong to the list. */
bool cxp_name_list_find(const CxpNameList *self, uint64_t addr, CxpListedName *found);
