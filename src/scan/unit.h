/* The units of one .debug_info, found as it is inflated. Threads may share all of it, except where noted. */
#pragma once
#include "elf/file.h"
#include "scan/abbrev.h"
#include <stdatomic.h>

/* Nests of DIEs, and chains of types, that are longer than this are damage. */
#define CXP_MAX_DIE_DEPTH 1024

typedef enum CxpDebugSection {
    CXP_DEBUG_INFO,
    CXP_DEBUG_ABBREV,
    CXP_DEBUG_STR,
    CXP_DEBUG_STR_OFFSETS,
    CXP_DEBUG_LINE,
    CXP_DEBUG_LINE_STR,
    CXP_DEBUG_ARANGES,
    CXP_DEBUG_ADDR,
    CXP_DEBUG_RANGES,
    CXP_DEBUG_RNGLISTS,
    CXP_DEBUG_LOC,
    CXP_DEBUG_LOCLISTS,
    CXP_DEBUG_SECTION_COUNT,
} CxpDebugSection;

/* Where a table of units has its sections. In a .dwp, each unit has its own window into them. */
typedef struct CxpUnitSource {
    CxpElfFile *file;
    CxpSection *sections[CXP_DEBUG_SECTION_COUNT];
    struct {
        uint64_t offset, size;
    } windows[CXP_DEBUG_SECTION_COUNT];
    bool is_split;
    bool is_types; /* DWARF 4's .debug_types stands in for .debug_info */
} CxpUnitSource;

typedef struct CxpUnits CxpUnits;
typedef struct CxpUnit CxpUnit;

struct CxpUnit {
    CxpUnits *owner;
    uint32_t number;       /* its place in its .debug_info */
    uint64_t offset, size; /* in .debug_info, header included */
    uint32_t first_die;    /* from the start of the unit */
    uint8_t version, type; /* DW_UT_*; before DWARF 5, only type units are told from the rest */
    uint8_t offset_size, address_size;
    uint64_t abbrev_offset;
    uint64_t id;          /* a type's signature, or what ties a skeleton to its split unit */
    uint64_t type_offset; /* of a type unit's type, from the start of the unit */
    CxpUnit *skeleton;    /* of a split unit: its line table and addresses are there */

    /* Set when it is first loaded or borrowed. */
    const CxpAbbrevs *abbrevs;
    uint64_t str_offsets_base;
    uint32_t head_size; /* the header and the root DIE */
    bool has_code, is_skeleton;
    atomic_bool is_loaded, is_hole, is_kept;

    CxpUnit *split; /* of a skeleton, once it is found */
};

typedef struct CxpDieAddress {
    CxpUnit *unit;
    uint32_t die_offset; /* from the start of the unit */
} CxpDieAddress;

const char *cxp_debug_section_name(CxpDebugSection which);
/* The whole of each section of @file. */
CxpUnitSource cxp_unit_source(CxpElfFile *file, bool is_split);
/* Makes @section its .debug_info. */
void cxp_unit_source_use(CxpUnitSource *self, CxpSection *section, bool is_types);

/* @supplement, which may be NULL, is where dwz moved what several programs share. */
CxpUnits *cxp_units_new(const CxpUnitSource *source, CxpUnits *supplement);
void cxp_units_free(CxpUnits *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpUnits, cxp_units_free)

const CxpUnitSource *cxp_units_source(const CxpUnits *self);
CxpUnits *cxp_units_supplement(const CxpUnits *self);
/* A section of the units' file, of which only the part from @start to @end is made ready. Empty if there is none. */
bool cxp_units_section(const CxpUnits *self, CxpDebugSection which, uint64_t start, uint64_t end, CxpBytes *bytes,
                       GError **error);

/* True with *@unit NULL past the last one. */
bool cxp_units_get(CxpUnits *self, size_t number, CxpUnit **unit, GError **error);
CxpUnit *cxp_units_holding(CxpUnits *self, uint64_t info_offset, GError **error);
/* All of them, as CxpUnit. */
const GPtrArray *cxp_units_all(CxpUnits *self, GError **error);
/* The type unit with this signature, or NULL. For one thread at a time. */
CxpUnit *cxp_units_find_type(CxpUnits *self, uint64_t signature);

/* The whole of a section of the file that @unit is in. */
bool cxp_unit_section(const CxpUnit *unit, CxpDebugSection which, CxpBytes *bytes, GError **error);

/* Makes the unit's bytes ready for good, and reads its root DIE. */
bool cxp_unit_load(CxpUnit *self, GError **error);
/* The same, but only until cxp_unit_release(). */
bool cxp_unit_borrow(CxpUnit *self, GError **error);
/* Makes the bytes of a unit that was once borrowed ready for good. It costs nothing in a mapped file. */
bool cxp_unit_keep(CxpUnit *self, GError **error);
/* As cxp_unit_borrow(), for only its header and root DIE, which are never released. */
bool cxp_unit_load_head(CxpUnit *self, GError **error);
/* Those of a loaded unit. */
CxpBytes cxp_unit_bytes(const CxpUnit *self);
/* Gives back the memory of a borrowed unit, or of any that is in a mapped file. */
void cxp_unit_release(CxpUnit *self);

/* Reports damage at @die_offset in the unit. Returns false. */
bool cxp_unit_fail(const CxpUnit *self, uint64_t die_offset, const char *what, GError **error);
