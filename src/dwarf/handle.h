/* Opens libdw on bytes that we inflate, and on split units that it would not find by itself. */
#pragma once
#include "scan/unit.h"
#include <elfutils/libdw.h>

typedef struct CxpHandle {
    Dwarf *dwarf;
    /* Only for a type unit that stands alone. */
    Elf *elf;
    GByteArray *image;
    bool is_borrowed; /* libdw closes a split unit's handle with its skeleton's */
} CxpHandle;

/* libdw sees each compressed section at the address where it will be inflated. */
CxpHandle *cxp_handle_open(CxpElfFile *file, GError **error);
/* For the split unit @unit. @skeleton is its skeleton's root DIE, or NULL if it is a type unit. */
CxpHandle *cxp_handle_open_split(const CxpUnit *unit, Dwarf_Die *skeleton, GError **error);
void cxp_handle_free(CxpHandle *self);
