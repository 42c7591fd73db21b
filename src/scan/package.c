#include "scan/package.h"

#include "base/error.h"

/* What DWARF 5 numbers differently from GNU's version 2 is the lists, and that it has no .debug_types. */
enum {
    COLUMN_INFO = 1,
    COLUMN_TYPES = 2,
    COLUMN_ABBREV = 3,
    COLUMN_LINE = 4,
    COLUMN_LOCATIONS = 5,
    COLUMN_STR_OFFSETS = 6,
    COLUMN_RNGLISTS = 8,
    MAX_COLUMNS = 16,
};

typedef struct Index {
    uint32_t version, columns, units, slots;
    CxpBytes ids, rows, column_kinds, offsets, sizes;
} Index;

static CxpBytes take_table(CxpReader *reader, uint64_t size)
{
    return (CxpBytes){cxp_reader_take(reader, size), size};
}

static bool read_index(Index *self, CxpSection *section)
{
    CxpBytes bytes;
    if (!cxp_section_read(section, &bytes, NULL))
        return false;
    CxpReader reader = cxp_reader_at(bytes, 0);
    self->version = cxp_reader_u32(&reader) & UINT16_MAX;
    self->columns = cxp_reader_u32(&reader);
    self->units = cxp_reader_u32(&reader);
    self->slots = cxp_reader_u32(&reader);
    if (self->columns > MAX_COLUMNS)
        return false;
    uint64_t row_size = UINT64_C(4) * self->columns;
    self->ids = take_table(&reader, UINT64_C(8) * self->slots);
    self->rows = take_table(&reader, UINT64_C(4) * self->slots);
    self->column_kinds = take_table(&reader, row_size);
    self->offsets = take_table(&reader, row_size * self->units);
    self->sizes = take_table(&reader, row_size * self->units);
    return !reader.failed && (self->version == 2 || self->version == 5);
}

static uint64_t cell(CxpBytes table, uint64_t index, size_t size)
{
    CxpReader reader = cxp_reader_at(table, index * size);
    return cxp_reader_uint(&reader, size);
}

/* Rows count from 1. The probing is that of DWARF 5, 7.3.5.3. */
static uint64_t find_row(const Index *self, uint64_t id)
{
    uint64_t mask = self->slots - 1, slot = id & mask, stride = (id >> 32 & mask) | 1;
    for (uint32_t tries = 0; tries < self->slots; tries++, slot = (slot + stride) & mask) {
        uint64_t row = cell(self->rows, slot, 4);
        if (row == 0 || cell(self->ids, slot, 8) == id)
            return row <= self->units ? row : 0;
    }
    return 0;
}

static CxpDebugSection section_of(uint64_t kind, uint32_t version)
{
    switch (kind) {
    case COLUMN_INFO:
    case COLUMN_TYPES:
        return CXP_DEBUG_INFO;
    case COLUMN_ABBREV:
        return CXP_DEBUG_ABBREV;
    case COLUMN_LINE:
        return CXP_DEBUG_LINE;
    case COLUMN_LOCATIONS:
        return version == 5 ? CXP_DEBUG_LOCLISTS : CXP_DEBUG_LOC;
    case COLUMN_STR_OFFSETS:
        return CXP_DEBUG_STR_OFFSETS;
    default:
        return kind == COLUMN_RNGLISTS && version == 5 ? CXP_DEBUG_RNGLISTS : CXP_DEBUG_SECTION_COUNT;
    }
}

bool cxp_package_check(const CxpElfFile *package, GError **error)
{
    Index index;
    return read_index(&index, cxp_elf_file_section(package, ".debug_cu_index")) ||
           cxp_fail(error, CXXPROBE_ERROR_MALFORMED,
                    "%s: its index of units is damaged or missing. Make it again with dwp.",
                    cxp_elf_file_path(package));
}

bool cxp_package_find(CxpUnitSource *source, uint64_t id, bool is_type)
{
    Index index;
    if (!read_index(&index, cxp_elf_file_section(source->file, is_type ? ".debug_tu_index" : ".debug_cu_index")))
        return false;
    uint64_t row = find_row(&index, id);
    if (row == 0)
        return false;
    if (is_type && index.version == 2)
        cxp_unit_source_use(source, cxp_elf_file_section(source->file, ".debug_types.dwo"), true);
    for (uint32_t column = 0; column < index.columns; column++) {
        uint64_t kind = cell(index.column_kinds, column, 4), at = (row - 1) * index.columns + column;
        CxpDebugSection which = section_of(kind, index.version);
        if (which == CXP_DEBUG_SECTION_COUNT || (which == CXP_DEBUG_INFO && source->is_types != (kind == COLUMN_TYPES)))
            continue;
        uint64_t offset = cell(index.offsets, at, 4), size = cell(index.sizes, at, 4);
        if (offset + size > cxp_section_bytes(source->sections[which]).size)
            return false;
        source->windows[which].offset = offset;
        source->windows[which].size = size;
    }
    return true;
}
