/* The functions that the DWARF defines, looked up in the index. The first question scans for itself alone; a later one
 * that needs more gets the whole index, which the cache may hold already. A program without DWARF has none. */
#pragma once
#include "name/pattern.h"
#include "program/program.h"
#include "scan/index.h"

/* One function in one unit. All of it belongs to the program. */
typedef struct CxpRecord {
    const char *name, *linkage; /* either may be NULL */
    CxpUnit *unit;
    uint32_t die_offset;
    uint32_t last_body; /* CXP_NO_BODY, or the first of a chain in @bodies */
    const CxpIndexBody *bodies;
} CxpRecord;

/* One pass serves all of these. @keys holds uint32_t, and @patterns those that have no key. */
bool cxp_catalog_prepare(CxpProgram *program, const GArray *keys, const GPtrArray *patterns, GError **error);

/* Before the first question, if a miss would go on to ask for every record. Where the strings show that no function is
 * called @word, the first scan is then for all, and a compressed file is not inflated twice. */
void cxp_catalog_foresee(CxpProgram *program, CxpDwarf *dwarf, const char *word);

/* These give CxpRecord, in the units' order, and borrowed. */
const GArray *cxp_catalog_with_key(CxpProgram *program, uint32_t key, GError **error);
/* Those that cxp_pattern_key() or cxp_pattern_may_match() does not rule out. */
const GArray *cxp_catalog_for_pattern(CxpProgram *program, const CxpPattern *pattern, GError **error);

/* Every record; the caller owns the array. Threads may read the names. */
GArray *cxp_catalog_all(CxpProgram *program, GError **error);
/* How many split units had no file, as far as a question has shown. */
unsigned cxp_catalog_missing_units(CxpProgram *program);
