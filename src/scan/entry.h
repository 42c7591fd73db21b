/* Reads the attributes of one DIE from the raw bytes of a loaded unit. */
#pragma once
#include "scan/unit.h"

/* No compiler chains more than four DIEs by origins and specifications; a longer chain is a circle. */
#define CXP_MAX_ORIGINS 16

typedef struct CxpAttribute {
    unsigned name, form;
    uint64_t value; /* for DW_FORM_string and DW_FORM_exprloc, where it starts in the unit */
} CxpAttribute;

typedef struct CxpAttributes {
    const CxpUnit *unit;
    uint64_t die_offset;
    const CxpAbbrev *abbrev;
    const uint8_t *unit_start;
    CxpReader specs, values;
} CxpAttributes;

/* @die_offset is from the start of the unit. */
bool cxp_attributes_init(CxpAttributes *self, const CxpUnit *unit, uint64_t die_offset, GError **error);
bool cxp_attributes_next(CxpAttributes *self, CxpAttribute *attribute);
/* In place of cxp_attributes_next(), and in any order. False if the DIE lacks it. It leaves .name unset. */
bool cxp_attributes_find(CxpAttributes *self, CxpClue clue, CxpAttribute *attribute);
/* Whether all that was read can be believed. */
bool cxp_attributes_finish(const CxpAttributes *self, GError **error);

/* Where a string is, in a form that can be stored: a section of the debug file or of its supplement, and an offset.
 * 0 is no string. */
typedef uint64_t CxpText;

/* The string that an attribute of @unit holds; 0 if its form is not a string's. */
CxpText cxp_text_of(const CxpUnit *unit, const CxpAttribute *attribute);
/* The same text of a supplement's unit, as seen from the units that it supplements. */
CxpText cxp_text_in_supplement(CxpText text);

/* The sections that a table's strings can be in. */
typedef struct CxpTexts {
    CxpBytes sections[2][3]; /* by file, then by kind */
} CxpTexts;

bool cxp_texts_init(CxpTexts *self, const CxpUnits *units, GError **error);
/* NULL for no string, and for one that is not there. A string inside a unit needs that unit to be loaded. */
const char *cxp_texts_get(const CxpTexts *self, CxpText text);
