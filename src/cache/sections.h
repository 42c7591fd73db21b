/* The compressed sections that an entry holds inflated. */
#pragma once
#include "cache/entry.h"

typedef struct CxpCachedSections {
    CxpSection *compressed[CXP_COPIED_SECTIONS]; /* in the order of their blocks; NULL for any other */
    uint64_t inflated_bytes, all_bytes;          /* of those, and of the others too */
} CxpCachedSections;

CxpCachedSections cxp_cached_sections(const CxpUnits *units);
bool cxp_cached_sections_write(const CxpCachedSections *self, CxpEntryWriter *writer, const CxxprobeListener *listener,
                               GError **error);
/* Makes the sections read from the entry. False if its copies are not of their size, or one cannot be mapped.
 * The index is of no use then: it points at names in .debug_info that only a scan would have inflated. */
bool cxp_cached_sections_map(const CxpCachedSections *self, int fd, const CxpEntryHeader *header);
