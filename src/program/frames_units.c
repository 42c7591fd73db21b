#include "program/frames_units.h"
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
    uint8_t offset_size;
    CxpReader set = cxp_form_read_record(section, &offset_size);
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

typedef struct Heads {
    const Units *listed;
    CxpUnits *table;
} Heads;

/* What fails here fails again for read_head(). */
static bool load_head(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const Heads *self = data;
    CxpUnit *unit;
    if (!cxp_units_get(self->table, index, &unit, NULL) || !unit)
        return false;
    if (may_hold_unlisted_code(self->listed, unit))
        cxp_unit_load_head(unit, NULL);
    return true;
}

static void read_others(Units *self, CxpProgram *program, CxpDwarf *dwarf)
{
    const CxxprobeListener *listener = cxp_program_listener(program);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(CxpMapped));
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CxpRange));
    g_autoptr(GError) lost_track = NULL;
    CxpRangeReader reader = {0};
    CxpUnit *unit;
    cxp_workers_run(SIZE_MAX, load_head, &(Heads){self, cxp_dwarf_unit_table(dwarf)});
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

bool cxp_frames_needs_heads(CxpProgram *program, uint64_t addr)
{
    Units *self = cxp_program_attachment(program, units_new, units_free);
    CxpBinary *binary = cxp_program_binary(program);
    uint64_t info_offset;
    return !self->others && cxp_binary_is_code(binary, addr) && cxp_frames_dwarf(program) &&
           (self->listed || read_listed(self, binary, NULL)) && !cxp_range_map_find(self->listed, addr, &info_offset);
}

bool cxp_frames_locate(CxpProgram *program, uint64_t addr, uint64_t *info_offset, GError **error)
{
    CxpBinary *binary = cxp_program_binary(program);
    CxpDwarf *dwarf = NULL;
    if (!cxp_binary_is_code(binary, addr) || !cxp_program_dwarf(program, &dwarf, error) || !dwarf)
        return false;
    Units *self = cxp_program_attachment(program, units_new, units_free);
    if (!self->listed && !read_listed(self, binary, error))
        return false;
    if (cxp_range_map_find(self->listed, addr, info_offset))
        return true;
    if (!self->others)
        read_others(self, program, dwarf);
    return cxp_range_map_find(self->others, addr, info_offset);
}

CxpDwarf *cxp_frames_dwarf(CxpProgram *program)
{
    CxpDwarf *dwarf = NULL;
    cxp_program_dwarf(program, &dwarf, NULL);
    return dwarf;
}
