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
/* Whether a DIE's addresses can be read; it loads and enters @unit. libdw does not tell damaged ones from none, so
 * without this a site could go missing without a word. */
bool cxp_range_reader_check(CxpRangeReader *self, CxpUnit *unit, uint32_t die_offset, GError **error);
