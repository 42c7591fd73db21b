/* DIEs without libdw, so that threads may read them: attributes, references and names.
 * A DIE's unit must be loaded. Following a reference loads the unit that it leads to. */
#pragma once
#include "dwarf/debug.h"
#include "scan/entry.h"

typedef struct CxpRawAttribute {
    CxpUnit *unit; /* where it stands. All is zero if there is no such attribute */
    CxpAttribute is;
} CxpRawAttribute;

/* These two are for one thread at a time, as libdw is. */
CxpDieAddress cxp_raw_from_libdw(CxpDwarf *dwarf, const Dwarf_Die *die);
/* For a number or a reference. Its .name is not set. */
CxpRawAttribute cxp_raw_attribute_from_libdw(CxpDwarf *dwarf, const Dwarf_Attribute *attribute);

/* 0 if there is no DIE. */
unsigned cxp_raw_tag(CxpDieAddress die);
/* An attribute of the DIE itself. */
CxpRawAttribute cxp_raw_own(CxpDieAddress die, unsigned name);
/* For each of @names, which end in 0, the first such attribute along the DIE's origins and specifications. */
void cxp_raw_find(CxpDwarf *dwarf, CxpDieAddress die, const unsigned *names, CxpRawAttribute *found);
/* NULL if it is no string. */
const char *cxp_raw_string(CxpRawAttribute attribute);

/* Where a reference leads, in whatever unit or file. */
bool cxp_raw_target(CxpDwarf *dwarf, CxpRawAttribute reference, CxpDieAddress *target);
/* One step along DW_AT_abstract_origin, or else DW_AT_specification; and all steps. */
bool cxp_raw_origin(CxpDwarf *dwarf, CxpDieAddress die, CxpDieAddress *origin);
CxpDieAddress cxp_raw_declaration(CxpDwarf *dwarf, CxpDieAddress die);

/* These look along the origins, and give NULL or 0 for what is not there. */
const char *cxp_raw_name(CxpDwarf *dwarf, CxpDieAddress die);
const char *cxp_raw_linkage_name(CxpDwarf *dwarf, CxpDieAddress die);
uint64_t cxp_raw_number(CxpDwarf *dwarf, CxpDieAddress die, unsigned name);

typedef enum CxpLanguage {
    CXP_LANGUAGE_OTHER,
    CXP_LANGUAGE_C,
    CXP_LANGUAGE_CXX,
    CXP_LANGUAGE_ASSEMBLY,
} CxpLanguage;

/* What the DIE's source is written in. */
CxpLanguage cxp_raw_language(CxpDwarf *dwarf, CxpDieAddress die);
/* Whether GCC has recorded the unit's options, and they ask for no optimisation. */
bool cxp_raw_is_unoptimised_gcc(CxpUnit *unit);
