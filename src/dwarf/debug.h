/* A program's DWARF, wherever its units are: in the debug file, in dwz's supplement, in .dwo files or a .dwp.
 * It hands out libdw's DIEs, on bytes that are inflated as they are needed. Calls that take or give what is
 * libdw's are for one thread at a time. */
#pragma once
#include "elf/binary.h"
#include "scan/named.h"
#include "scan/nesting.h"
#include <elfutils/libdw.h>

typedef struct CxpDwarf CxpDwarf;

/* @binary must have a debug file, and outlive the result. Reads no section yet. */
CxpDwarf *cxp_dwarf_new(CxpBinary *binary, GError **error);
void cxp_dwarf_free(CxpDwarf *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpDwarf, cxp_dwarf_free)

CxpBinary *cxp_dwarf_binary(const CxpDwarf *self);
/* What the raw scan works on. */
CxpUnits *cxp_dwarf_unit_table(const CxpDwarf *self);
CxpSplits *cxp_dwarf_splits(const CxpDwarf *self);
CxpNesting *cxp_dwarf_nesting(const CxpDwarf *self);

/* The debug file's own units, as CxpUnit, in order. This inflates all of .debug_info. */
const GPtrArray *cxp_dwarf_units(CxpDwarf *self, GError **error);
/* The one that holds @info_offset of .debug_info. This inflates no further than its end. */
CxpUnit *cxp_dwarf_unit_at(CxpDwarf *self, uint64_t info_offset, GError **error);
/* The unit that has the DIEs of @unit: itself, or the split unit of a skeleton. ABSENT if its .dwo is missing. */
CxpUnit *cxp_dwarf_full_unit(CxpDwarf *self, CxpUnit *unit, GError **error);
/* The unit of a DIE that came from here. */
CxpUnit *cxp_dwarf_unit_of(CxpDwarf *self, const Dwarf_Die *die);

/* The DIE at @die_offset from the start of @unit; unit->first_die for the root. libdw may then walk that unit, and
 * read strings. Follow references and read addresses with dwarf/die.h, never with libdw's own calls. */
bool cxp_dwarf_die(CxpDwarf *self, CxpUnit *unit, uint64_t die_offset, Dwarf_Die *die, GError **error);

/* The type unit that @signature means in the unit @from, or NULL. Any thread may ask. */
CxpUnit *cxp_dwarf_type_unit(CxpDwarf *self, const CxpUnit *from, uint64_t signature);

/* Call frame information: the program's .eh_frame first, then .debug_frame. The caller frees the result. */
Dwarf_Frame *cxp_dwarf_frame_at(CxpDwarf *self, uint64_t addr);

/* The DIEs with exactly that DW_AT_name, as Dwarf_Die. A pass over all units: for rare needs, such as a class that is
 * only declared where it is used. */
GArray *cxp_dwarf_find_named(CxpDwarf *self, const CxpNamed *wanted, GError **error);
