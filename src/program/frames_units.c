#include "program/frames_units.h"
#include "base/error.h"
#include "base/note.h"
#include "base/workers.h"
#include "program/range_map.h"
#include "scan/ranges.h"
#include <dwarf.h>

/* Both maps give offsets in .debug_info. Several units claim a function that the linker kept one copy of, and it is
 * the first unit's. */
typedef struct Units {
    GArray *listed;           /* from .debug_aranges */
    GHashTable *listed_units; /* the offsets that it names */
    GArray *others;           /* from the heads of the other units: Clang lists none. NULL until needed */
} Units;

static void *units_new(CxpProgram *program G_GNUC_UNUSED)
{
    Units *self = g_new0(Units, 1);
    self->listed_units = g_hash_table_new(NULL, NULL);
    return self;
}

static void units_free(void *data)
{
    Units *self = data;
    g_clear_pointer(&self->listed, g_array_unref);
    g_clear_pointer(&self->others, g_array_unref);
    g_hash_table_unref(self->listed_units);
    g_free(self);
}

static void add_if_code(const CxpBinary *binary, CxpMapped entry, GArray *entries)
{
    if (entry.range.start < entry.range.end && cxp_binary_is_code(binary, entry.range.start))
        g_array_append_val(entries, entry);
}

void cxp_frames_add_ranges(const CxpBinary *binary, const GArray *ranges, uint64_t value, GArray *entries)
{
    for (guint i = 0; i < ranges->len; i++)
        add_if_code(binary, (CxpMapped){g_array_index(ranges, CxpRange, i), value}, entries);
}

/* One unit's part of .debug_aranges (DWARF 5, section 6.1.2). */
static bool read_listed_unit(Units *self, const CxpBinary *binary, CxpReader *section, GArray *entries)
{
    const uint8_t *start = section->at;
    uint64_t length = cxp_reader_u32(section);
    size_t offset_size = length == UINT32_MAX ? 8 : 4;
    CxpReader set = cxp_reader_slice(section, offset_size == 8 ? cxp_reader_u64(section) : length);
    uint16_t version = cxp_reader_u16(&set);
    uint64_t info_offset = cxp_reader_uint(&set, offset_size);
    size_t address_size = cxp_reader_u8(&set);
    if (cxp_reader_u8(&set) != 0 || version != 2 || (address_size != 4 && address_size != 8))
        return false;
    cxp_reader_take(&set, -(size_t)(set.at - start) % (2 * address_size));
    /* A pair of zeros should end the list, but linkers leave such pairs for dropped code too. */
    while (cxp_reader_left(&set) >= 2 * address_size) {
        uint64_t addr = cxp_reader_uint(&set, address_size);
        add_if_code(binary, (CxpMapped){{addr, addr + cxp_reader_uint(&set, address_size)}, info_offset}, entries);
    }
    g_hash_table_add(self->listed_units, GSIZE_TO_POINTER(info_offset));
    return !set.failed;
}

/* The list only repeats what the units say, so damage in it costs time and nothing else. */
static bool read_listed(Units *self, CxpBinary *binary, GError **error)
{
    CxpElfFile *file = NULL;
    if (!cxp_binary_debug_file(binary, &file, error))
        return false;
    CxpBytes bytes;
    bool is_sound = cxp_section_read(cxp_elf_file_section(file, ".debug_aranges"), &bytes, NULL);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(CxpMapped));
    for (CxpReader section = cxp_reader_at(bytes, 0); is_sound && cxp_reader_left(&section);)
        is_sound = read_listed_unit(self, binary, &section, entries);
    if (!is_sound) {
        g_array_set_size(entries, 0);
        g_hash_table_remove_all(self->listed_units);
    }
    self->listed = cxp_range_map_new(entries);
    return true;
}

static bool read_head(CxpRangeReader *reader, CxpUnit *unit, GArray *ranges, GError **error)
{
    return cxp_unit_load_head(unit, error) && cxp_range_reader_enter(reader, unit, error) &&
           cxp_range_reader_read(reader, unit->first_die, ranges, error);
}

static bool may_hold_unlisted_code(const Units *self, const CxpUnit *unit)
{
    return (unit->type == DW_UT_compile || unit->type == DW_UT_skeleton) &&
           !g_hash_table_contains(self->listed_units, GSIZE_TO_POINTER(unit->offset));
}

static void read_others(Units *self, CxpProgram *program, CxpDwarf *dwarf)
{
    const CxxprobeListener *listener = cxp_program_listener(program);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(CxpMapped));
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CxpRange));
    g_autoptr(GError) lost_track = NULL;
    CxpRangeReader reader = {0};
    CxpUnit *unit;
    for (size_t i = 0; cxp_units_get(cxp_dwarf_unit_table(dwarf), i, &unit, &lost_track) && unit; i++) {
        g_autoptr(GError) damage = NULL;
        if (!may_hold_unlisted_code(self, unit))
            continue;
        if (read_head(&reader, unit, ranges, &damage))
            cxp_frames_add_ranges(cxp_program_binary(program), ranges, unit->offset, entries);
        else
            cxp_note(listener, CXXPROBE_NOTE_WARNING, "%s; that unit's code gets no lines", damage->message);
    }
    if (lost_track)
        cxp_note(listener, CXXPROBE_NOTE_WARNING, "%s; the units from there on get no lines", lost_track->message);
    self->others = cxp_range_map_new(entries);
}

bool cxp_frames_unit_at(CxpProgram *program, uint64_t addr, CxpUnit **unit, GError **error)
{
    *unit = NULL;
    CxpBinary *binary = cxp_program_binary(program);
    CxpDwarf *dwarf = NULL;
    if (!cxp_binary_is_code(binary, addr))
        return true;
    if (!cxp_program_dwarf(program, &dwarf, error))
        return false;
    if (!dwarf)
        return true;

    Units *self = cxp_program_attachment(program, units_new, units_free);
    uint64_t info_offset;
    if (!self->listed && !read_listed(self, binary, error))
        return false;
    if (!cxp_range_map_find(self->listed, addr, &info_offset)) {
        if (!self->others)
            read_others(self, program, dwarf);
        if (!cxp_range_map_find(self->others, addr, &info_offset))
            return true;
    }
    *unit = cxp_dwarf_unit_at(dwarf, info_offset, error);
    return *unit;
}

typedef struct Inflation {
    const CxpUnits *units;
    uint64_t info_end;
} Inflation;

/* The largest first. */
static const CxpDebugSection inflated_ahead[] = {CXP_DEBUG_INFO,     CXP_DEBUG_STR,    CXP_DEBUG_LINE,
                                                 CXP_DEBUG_RNGLISTS, CXP_DEBUG_RANGES, CXP_DEBUG_ABBREV};

static bool inflate_section(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const Inflation *self = data;
    CxpDebugSection which = inflated_ahead[index];
    CxpBytes bytes;
    return cxp_units_section(self->units, which, 0, which == CXP_DEBUG_INFO ? self->info_end : UINT64_MAX, &bytes,
                             NULL);
}

void cxp_frames_inflate_for(CxpProgram *program, const uint64_t *addrs, size_t count)
{
    Inflation inflation = {.units = cxp_dwarf_unit_table(cxp_frames_dwarf(program))};
    Units *self = cxp_program_attachment(program, units_new, units_free);
    CxpBinary *binary = cxp_program_binary(program);
    if (cxp_section_is_ready(cxp_units_source(inflation.units)->sections[CXP_DEBUG_LINE]) ||
        (!self->listed && !read_listed(self, binary, NULL)))
        return;
    for (size_t i = 0; i < count; i++) {
        uint64_t info_offset = UINT64_MAX - 1; /* an address that is not listed needs the heads of all units */
        cxp_range_map_find(self->listed, addrs[i], &info_offset);
        if (cxp_binary_is_code(binary, addrs[i]))
            inflation.info_end = MAX(inflation.info_end, info_offset + 1);
    }
    if (inflation.info_end)
        cxp_workers_run(G_N_ELEMENTS(inflated_ahead), inflate_section, &inflation);
}

CxpDwarf *cxp_frames_dwarf(CxpProgram *program)
{
    CxpDwarf *dwarf = NULL;
    cxp_program_dwarf(program, &dwarf, NULL);
    return dwarf;
}
