/* The units of one .debug_info, found as it is inflated. Threads may share all of it. */
#pragma once
#include "elf/file.h"

typedef enum CxpDebugSection {
    CXP_DEBUG_INFO,
    CXP_DEBUG_ABBREV,
    CXP_DEBUG_STR,
    CXP_DEBUG_STR_OFFSETS,
    CXP_DEBUG_LINE,
    CXP_DEBUG_LINE_STR,
    CXP_DEBUG_ARANGES,
    CXP_DEBUG_SECTION_COUNT,
} CxpDebugSection;

typedef struct CxpUnit CxpUnit;

struct CxpUnit {
    uint32_t number;         /* its place in its .debug_info */
    uint64_t offset, size;   /* in .debug_info, header included */
    uint32_t first_die;      /* from the start of the unit */
    uint8_t version, type;   /* DW_UT_*, whatever the version */
    uint8_t offset_size, address_size;
    CxpUnit *skeleton;       /* of a split unit: its line table and addresses are there */
};

/* A section of the file that @unit is in, ready as far as @end (UINT64_MAX for all). Empty if there is none. */
bool cxp_unit_section(const CxpUnit *unit, CxpDebugSection which, uint64_t end, CxpBytes *bytes, GError **error);
