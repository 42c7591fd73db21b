#include "scan/ranges.h"

#include "scan/origin.h"
#include <dwarf.h>

/* The attributes of one DIE that tell of its code. One that it lacks has form 0. */
typedef struct Extent {
    CxpAttribute low, high, list;
    CxpAttribute addresses_base, lists_base;
    CxpAttribute entry, view, origin, call_file, call_line, call_column;
} Extent;

/* The ranges of one DIE, as they are gathered. */
typedef struct List {
    CxpRangeReader *source;
    CxpReader reader;
    uint64_t base_address;
    GArray *ranges;
    bool has_first;
    uint64_t first; /* where the first one starts, though it may be empty */
} List;

static CxpAttribute *place_for(Extent *extent, unsigned name)
{
    switch (name) {
    case DW_AT_low_pc:
        return &extent->low;
    case DW_AT_high_pc:
        return &extent->high;
    case DW_AT_ranges:
        return &extent->list;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return &extent->addresses_base;
    case DW_AT_rnglists_base:
    case DW_AT_GNU_ranges_base:
        return &extent->lists_base;
    case DW_AT_entry_pc:
        return &extent->entry;
    case DW_AT_GNU_entry_view:
        return &extent->view;
    case DW_AT_abstract_origin:
        return &extent->origin;
    case DW_AT_call_file:
        return &extent->call_file;
    case DW_AT_call_line:
        return &extent->call_line;
    case DW_AT_call_column:
        return &extent->call_column;
    default:
        return NULL;
    }
}

static bool read_extent(const CxpUnit *unit, uint32_t die_offset, Extent *extent, GError **error)
{
    *extent = (Extent){0};
    CxpAttributes attributes;
    CxpAttribute attribute;
    if (!cxp_attributes_init(&attributes, unit, die_offset, error))
        return false;
    while (cxp_attributes_next(&attributes, &attribute)) {
        CxpAttribute *place = place_for(extent, attribute.name);
        if (place)
            *place = attribute;
    }
    return cxp_attributes_finish(&attributes, error);
}

static uint64_t indexed_address(List *self, uint64_t index)
{
    const CxpRangeReader *source = self->source;
    return cxp_reader_look_up(&self->reader, source->addresses, source->addresses_base, index,
                              source->unit->address_size);
}

static bool is_address_index(unsigned form)
{
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static bool is_address(unsigned form)
{
    return form == DW_FORM_addr || is_address_index(form);
}

static uint64_t address_of(List *self, CxpAttribute attribute)
{
    return is_address_index(attribute.form) ? indexed_address(self, attribute.value) : attribute.value;
}

static uint64_t read_address(List *self)
{
    return cxp_reader_uint(&self->reader, self->source->unit->address_size);
}

static void add_range(List *self, uint64_t start, uint64_t end)
{
    if (cxp_is_tombstone(start))
        return;
    CxpRange range = {start, end};
    if (!self->has_first)
        self->first = start;
    self->has_first = true;
    if (start < end)
        g_array_append_val(self->ranges, range);
}

/* These two are false at the end of the list. */
static bool read_old_entry(List *self)
{
    uint64_t start = read_address(self), end = read_address(self);
    if (start == (self->source->unit->address_size == 8 ? UINT64_MAX : UINT32_MAX))
        self->base_address = end;
    else if (start || end)
        add_range(self, cxp_address_from_base(self->base_address, start),
                  cxp_address_from_base(self->base_address, end));
    return start || end;
}

static bool read_entry(List *self)
{
    CxpReader *reader = &self->reader;
    uint64_t start = 0;
    switch (cxp_reader_u8(reader)) {
    case DW_RLE_end_of_list:
        return false;
    case DW_RLE_base_addressx:
        self->base_address = indexed_address(self, cxp_reader_uleb(reader));
        break;
    case DW_RLE_base_address:
        self->base_address = read_address(self);
        break;
    case DW_RLE_startx_endx:
        start = indexed_address(self, cxp_reader_uleb(reader));
        add_range(self, start, indexed_address(self, cxp_reader_uleb(reader)));
        break;
    case DW_RLE_startx_length:
        start = indexed_address(self, cxp_reader_uleb(reader));
        add_range(self, start, start + cxp_reader_uleb(reader));
        break;
    case DW_RLE_offset_pair:
        start = cxp_address_from_base(self->base_address, cxp_reader_uleb(reader));
        add_range(self, start, cxp_address_from_base(self->base_address, cxp_reader_uleb(reader)));
        break;
    case DW_RLE_start_end:
        start = read_address(self);
        add_range(self, start, read_address(self));
        break;
    case DW_RLE_start_length:
        start = read_address(self);
        add_range(self, start, start + cxp_reader_uleb(reader));
        break;
    default:
        cxp_reader_fail(reader);
    }
    return true;
}

static bool is_spent(const CxpRangeReader *self)
{
    return self->entries_read > CXP_RANGE_ENTRIES_PER_BYTE * self->list_bytes + CXP_RANGE_ENTRIES_SLACK;
}

static void read_list(List *self, CxpAttribute attribute)
{
    CxpRangeReader *source = self->source;
    const CxpUnit *unit = source->unit;
    uint64_t offset = attribute.value;
    if (attribute.form == DW_FORM_rnglistx)
        offset = cxp_reader_look_up(&self->reader, source->lists, source->lists_base, offset, unit->offset_size);
    /* DW_AT_GNU_ranges_base counts for the split unit, and not for the skeleton that has it. */
    if (attribute.form == DW_FORM_rnglistx || (unit->version < 5 && unit->skeleton))
        offset += source->lists_base;
    cxp_reader_take(&self->reader, offset);
    while (!is_spent(source) && (unit->version < 5 ? read_old_entry(self) : read_entry(self)))
        source->entries_read++;
}

/* The first range, not the lowest: GCC lists the hot part first, and puts the cold part below it. */
static void find_entry(List *list, const Extent *extent, CxpCode *code)
{
    code->is_marked = extent->entry.form;
    code->has_entry = is_address(extent->entry.form) || extent->low.form || list->has_first;
    if (is_address(extent->entry.form))
        code->entry = address_of(list, extent->entry);
    else if (code->has_entry) /* since DWARF 5 it may also be a constant, which counts from the base */
        code->entry = (extent->low.form ? address_of(list, extent->low) : list->first) + extent->entry.value;
}

static void describe_code(List *list, const Extent *extent, CxpCode *code)
{
    find_entry(list, extent, code);
    code->view = extent->view.form ? (uint32_t)extent->view.value : CXP_NO_VIEW;
    code->call_file = extent->call_file.form ? extent->call_file.value : UINT64_MAX;
    code->call_line = (uint32_t)extent->call_line.value;
    code->call_column = (uint32_t)extent->call_column.value;
    code->origin = cxp_origin_named_by(code->unit, &extent->origin);
}

/* @code may be NULL. */
static bool gather(CxpRangeReader *self, uint32_t die_offset, GArray *ranges, CxpCode *code, GError **error)
{
    Extent extent;
    if (!read_extent(self->unit, die_offset, &extent, error))
        return false;
    List list = {self, cxp_reader_at(self->lists, 0), self->base_address, .ranges = ranges};
    if (extent.low.form && extent.high.form) {
        uint64_t low = address_of(&list, extent.low);
        add_range(&list, low, is_address(extent.high.form) ? address_of(&list, extent.high) : low + extent.high.value);
    } else if (extent.list.form) {
        read_list(&list, extent.list);
    }
    if (code)
        describe_code(&list, &extent, code);
    if (is_spent(self))
        return cxp_unit_fail(self->unit, die_offset, "entries share their address ranges beyond the limit", error);
    return !list.reader.failed || cxp_unit_fail(self->unit, die_offset, "an entry's addresses cannot be read", error);
}

bool cxp_range_reader_read(CxpRangeReader *self, uint32_t die_offset, GArray *ranges, GError **error)
{
    return gather(self, die_offset, g_array_set_size(ranges, 0), NULL, error);
}

bool cxp_range_reader_enter(CxpRangeReader *self, const CxpUnit *unit, GError **error)
{
    const uint8_t *previous_lists = self->lists.data;
    self->unit = unit;
    const CxpUnit *linked = unit->skeleton ?: unit;
    bool is_old = unit->version < 5;
    Extent root;
    if (!read_extent(linked, linked->first_die, &root, error) ||
        !cxp_unit_section(linked, CXP_DEBUG_ADDR, &self->addresses, error) ||
        !cxp_unit_section(is_old ? linked : unit, is_old ? CXP_DEBUG_RANGES : CXP_DEBUG_RNGLISTS, &self->lists, error))
        return false;
    if (self->lists.data != previous_lists)
        self->list_bytes += self->lists.size;
    self->addresses_base = root.addresses_base.value;
    /* A split unit's offsets follow the header of its own lists: a length, then 8 bytes. */
    self->lists_base = unit->skeleton && !is_old ? (unit->offset_size == 8 ? 12 : 4) + 8 : root.lists_base.value;
    List list = {.source = self};
    self->base_address = address_of(&list, root.low);
    return !list.reader.failed || cxp_unit_fail(linked, linked->first_die, "a unit's address cannot be read", error);
}

static bool visit_unit(CxpRangeReader *self, CxpUnit *unit, GError **error)
{
    if (self->unit == unit)
        return true;
    if (cxp_unit_load(unit, error) && cxp_range_reader_enter(self, unit, error))
        return true;
    self->unit = NULL;
    return false;
}

bool cxp_code_read(CxpCode *self, CxpRangeReader *reader, CxpUnit *unit, uint32_t die_offset, GError **error)
{
    *self = (CxpCode){unit, die_offset, .ranges = g_array_new(false, false, sizeof(CxpRange))};
    return visit_unit(reader, unit, error) && gather(reader, die_offset, self->ranges, self, error);
}

void cxp_code_clear(CxpCode *self)
{
    g_clear_pointer(&self->ranges, g_array_unref);
}
