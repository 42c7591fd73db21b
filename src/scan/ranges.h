/* The addresses of DIEs, from the raw bytes (DWARF 5, sections 2.17 and 7.25, and the older lists). Unlike libdw's
 * reader, it lets threads each do a unit. */
#pragma once
#include "base/range.h"
#include "scan/unit.h"

/* DIEs may share a list, so the entries that they lead to are not bounded by the size of the file. */
#define CXP_MAX_RANGE_ENTRIES 16000000

typedef struct CxpRangeReader {
    const CxpUnit *unit;
    CxpBytes addresses, lists;
    uint64_t base_address, addresses_base, lists_base;
    uint64_t entries_read; /* of lists, so far */
} CxpRangeReader;

/* @unit must be loaded. For its root DIE, it is enough that it once was. */
bool cxp_range_reader_init(CxpRangeReader *self, const CxpUnit *unit, GError **error);
/* Sets @ranges, an array of CxpRange, to those of the DIE that are not empty. They may be linker tombstones. */
bool cxp_range_reader_read(CxpRangeReader *self, uint32_t die_offset, GArray *ranges, GError **error);
