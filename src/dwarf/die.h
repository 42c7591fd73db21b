/* What a DIE says, with what it inherits through DW_AT_abstract_origin and DW_AT_specification from any unit. */
#pragma once
#include "dwarf/debug.h"
#include "scan/ranges.h"

/* The DIE at @offset in the unit where @known is at @known_offset. Unlike cxp_dwarf_die(), this is for any thread. */
static inline Dwarf_Die cxp_die_beside(const Dwarf_Die *known, uint32_t known_offset, uint32_t offset)
{
    return (Dwarf_Die){.addr = (char *)known->addr - known_offset + offset, .cu = known->cu};
}

/* Follows a reference of any form. A type unit's stub is followed on to the type. */
bool cxp_die_follow(CxpDwarf *dwarf, Dwarf_Attribute *reference, Dwarf_Die *target);
/* One step towards the declaration: the abstract origin, or else the specification. @origin may be @die. */
bool cxp_die_origin(CxpDwarf *dwarf, Dwarf_Die *die, Dwarf_Die *origin);
/* The end of that chain, which is @die if it has no origin. */
Dwarf_Die cxp_die_declaration(CxpDwarf *dwarf, Dwarf_Die *die);

/* These look along the chain. */
Dwarf_Attribute *cxp_die_attr(CxpDwarf *dwarf, Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute);
bool cxp_die_reference(CxpDwarf *dwarf, Dwarf_Die *die, unsigned name, Dwarf_Die *target);
uint64_t cxp_die_number(CxpDwarf *dwarf, Dwarf_Die *die, unsigned name, uint64_t otherwise);
bool cxp_die_flag(CxpDwarf *dwarf, Dwarf_Die *die, unsigned name);
const char *cxp_die_name(CxpDwarf *dwarf, Dwarf_Die *die);
const char *cxp_die_linkage_name(CxpDwarf *dwarf, Dwarf_Die *die);

/* Its addresses; none if they are damaged. The caller clears the result. */
CxpCode cxp_die_code(CxpDwarf *dwarf, Dwarf_Die *die);
bool cxp_die_holds(CxpDwarf *dwarf, Dwarf_Die *die, uint64_t addr);
