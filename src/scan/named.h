/* Finds DIEs of any kind by name, declarations too. The index has only functions with code, so this is a whole pass. */
#pragma once
#include "scan/split.h"

typedef struct CxpDieAddress {
    CxpUnit *unit;
    uint32_t die_offset; /* from the start of the unit */
} CxpDieAddress;

/* Adds to @found, as CxpDieAddress in the units' order, those with a tag among @tags, which ends in 0. */
bool cxp_named_find(CxpUnits *units, CxpSplits *splits, const unsigned *tags, const char *name, GArray *found,
                    GError **error);
