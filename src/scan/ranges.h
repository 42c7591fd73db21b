/* The addresses of DIEs, from the raw bytes (DWARF 5, sections 2.17 and 7.25, and the older lists). Unlike libdw's
 * reader, it lets threads each do a unit. */
#pragma once
#include "base/range.h"
#include "scan/unit.h"

/* DIEs may share a list, so the work is not bounded by the file's size. A reader gives up after this many entries for
 * each byte of the lists, and the slack. */
#define CXP_RANGE_ENTRIES_PER_BYTE 4
#define CXP_RANGE_ENTRIES_SLACK 16000000

/* Start with all zero. */
typedef struct CxpRangeReader {
    const CxpUnit *unit;
    CxpBytes addresses, lists;
    uint64_t base_address, addresses_base, lists_base;
    uint64_t entries_read, list_bytes; /* of all the units that it has been at */
} CxpRangeReader;

/* Moves on to @unit, which must be loaded. For its root DIE, it is enough that it once was. */
bool cxp_range_reader_enter(CxpRangeReader *self, const CxpUnit *unit, GError **error);
/* Sets @ranges, an array of CxpRange, to those of the DIE that are not empty. They may be linker tombstones. */
bool cxp_range_reader_read(CxpRangeReader *self, uint32_t die_offset, GArray *ranges, GError **error);

#define CXP_NO_VIEW UINT32_MAX

/* What the DIE of a function's body, an inlined copy or a block says of its code. */
typedef struct CxpCode {
    CxpUnit *unit;
    uint32_t die_offset;
    uint32_t view;      /* the location view at which it is entered, or CXP_NO_VIEW */
    GArray *ranges;     /* as above */
    uint64_t entry;     /* 0 unless @has_entry */
    uint64_t origin;    /* its abstract origin, as scan/origin.h numbers them; or 0 */
    uint64_t call_file; /* a number in the unit's line table, or UINT64_MAX */
    uint32_t call_line, call_column;
    bool has_entry;
    bool is_marked; /* the DIE names its entry outright */
} CxpCode;

/* It loads and enters @unit. Damaged addresses are an error, which libdw does not tell from having none: a site could
 * go missing without a word. Clear @self even after a failure. */
bool cxp_code_read(CxpCode *self, CxpRangeReader *reader, CxpUnit *unit, uint32_t die_offset, GError **error);
void cxp_code_clear(CxpCode *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CxpCode, cxp_code_clear)
