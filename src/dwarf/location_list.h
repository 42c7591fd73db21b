/* Location lists, with GCC's views, which libdw does not give. Their section is inflated only as far as the list. */
#pragma once
#include "base/range.h"
#include "dwarf/debug.h"

/* A view numbers the states that the source goes through at one address, before its instruction runs. */
typedef struct CxpLocationEntry {
    CxpRange range;                /* {0, UINT64_MAX} for the entry that holds where no other does */
    uint64_t start_view, end_view; /* 0 without views */
    CxpBytes expression;
} CxpLocationEntry;

/* Whether @attribute refers to a list, and does not hold an expression itself. */
bool cxp_attribute_is_list(const Dwarf_Attribute *attribute);

/* The CxpLocationEntry of the list that @attribute refers to. @views is its DW_AT_GNU_locviews, or NULL. */
GArray *cxp_location_list_read(CxpDwarf *dwarf, Dwarf_Attribute *attribute, Dwarf_Attribute *views, GError **error);

/* The entry that holds at @addr in @view, or NULL. A view past all others is the state in which the instruction runs.
 * With @or_next, an entry that begins in a later view at @addr will do, the earliest first. */
const CxpLocationEntry *cxp_location_list_find(const GArray *entries, uint64_t addr, uint64_t view, bool or_next);

/* The part of .debug_addr that the indexes of @unit count from. Empty if it has none. */
CxpBytes cxp_unit_addresses(const CxpUnit *unit);
