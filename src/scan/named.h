/* Finds DIEs of any kind by name. The index has only functions with code, so this is a whole pass. */
#pragma once
#include "scan/split.h"

typedef struct CxpNamed {
    const unsigned *tags; /* ends in 0 */
    const char *name;
    bool skips_declarations;
} CxpNamed;

/* Adds them to @found, as CxpDieAddress in the units' order. */
bool cxp_named_find(CxpUnits *units, CxpSplits *splits, const CxpNamed *wanted, GArray *found, GError **error);
/* True if no .debug_str of the file, or of its supplement, has the @size bytes of @text. */
bool cxp_named_strings_lack(const CxpUnits *units, const char *text, size_t size);
/* True if the tables of strings show that no DIE of the file, or of its supplement, has @name. It reads no DIE. */
bool cxp_named_is_ruled_out(CxpUnits *units, const char *name);
