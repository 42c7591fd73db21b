/* Opens libdw on bytes that we inflate, and on split units that it would not find by itself. */
#pragma once
#include "scan/unit.h"
#include <elfutils/libdw.h>

typedef struct CxpShell CxpShell;

typedef struct CxpHandle {
    Dwarf *dwarf;
    /* Only for a split unit. */
    Elf *elf;
    CxpShell *shell;
} CxpHandle;

/* libdw sees each compressed section at the address where it will be inflated. */
CxpHandle *cxp_handle_open(CxpElfFile *file, GError **error);
/* libdw sees the split unit's own parts of the sections, as a file by itself. */
CxpHandle *cxp_handle_open_split(const CxpUnit *unit, GError **error);
void cxp_handle_free(CxpHandle *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpHandle, cxp_handle_free)
