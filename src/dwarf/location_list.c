#include "dwarf/location_list.h"

#include "dwarf/raw.h"
#include "scan/ranges.h"
#include <dwarf.h>

/* Few lists are longer. One that is gets a second try, with all of the section. */
#define USUAL_LIST_BYTES (UINT64_C(256) << 10)
/* GCC's way to put views into the list itself. */
#define LLE_GNU_VIEW_PAIR 9

typedef struct List {
    const CxpUnit *unit;
    CxpReader entries, views;
    bool has_views, has_ended;
    CxpBytes addresses;
    uint64_t base;
    CxpLocationEntry next;
} List;

bool cxp_attribute_is_list(const Dwarf_Attribute *attribute)
{
    /* The last two are DWARF 3's. */
    return attribute->form == DW_FORM_sec_offset || attribute->form == DW_FORM_loclistx ||
           attribute->form == DW_FORM_data4 || attribute->form == DW_FORM_data8;
}

static CxpBytes addresses_of(const CxpRangeReader *bases)
{
    CxpReader table = cxp_reader_at(bases->addresses, bases->addresses_base);
    /* No table starts at 0 in DWARF 5, where it has a header. */
    bool has_table = bases->addresses_base || bases->unit->version < 5;
    return (CxpBytes){table.at, has_table ? cxp_reader_left(&table) : 0};
}

CxpBytes cxp_unit_addresses(const CxpUnit *unit)
{
    CxpRangeReader bases = {0};
    return cxp_range_reader_enter(&bases, unit, NULL) ? addresses_of(&bases) : (CxpBytes){0};
}

static uint64_t read_indexed(List *self)
{
    return cxp_reader_look_up(&self->entries, self->addresses, 0, cxp_reader_uleb(&self->entries), sizeof(uint64_t));
}

/* These two return whether they have read a range, which an expression follows. */

static bool read_old_range(List *self)
{
    uint64_t start = cxp_reader_u64(&self->entries), end = cxp_reader_u64(&self->entries);
    self->next.range = (CxpRange){cxp_address_from_base(self->base, start), cxp_address_from_base(self->base, end)};
    self->has_ended = !start && !end;
    if (start == UINT64_MAX)
        self->base = end;
    return !self->has_ended && start != UINT64_MAX;
}

/* The split units of DWARF 4 use the first four kinds too, with a length of fixed size. */
static bool read_range(List *self)
{
    CxpReader *reader = &self->entries;
    CxpRange *range = &self->next.range;
    uint8_t kind = cxp_reader_u8(reader);
    switch (kind) {
    case DW_LLE_end_of_list:
        self->has_ended = true;
        return false;
    case DW_LLE_base_addressx:
    case DW_LLE_base_address:
        self->base = kind == DW_LLE_base_address ? cxp_reader_u64(reader) : read_indexed(self);
        return false;
    case DW_LLE_startx_endx:
    case DW_LLE_start_end:
        range->start = kind == DW_LLE_start_end ? cxp_reader_u64(reader) : read_indexed(self);
        range->end = kind == DW_LLE_start_end ? cxp_reader_u64(reader) : read_indexed(self);
        return true;
    case DW_LLE_startx_length:
    case DW_LLE_start_length:
        range->start = kind == DW_LLE_start_length ? cxp_reader_u64(reader) : read_indexed(self);
        range->end = range->start + (self->unit->version < 5 ? cxp_reader_u32(reader) : cxp_reader_uleb(reader));
        return true;
    case DW_LLE_offset_pair:
        range->start = cxp_address_from_base(self->base, cxp_reader_uleb(reader));
        range->end = cxp_address_from_base(self->base, cxp_reader_uleb(reader));
        return true;
    case DW_LLE_default_location:
        *range = (CxpRange){0, UINT64_MAX};
        return true;
    case LLE_GNU_VIEW_PAIR:
        self->next.start_view = cxp_reader_uleb(reader);
        self->next.end_view = cxp_reader_uleb(reader);
        return false;
    default:
        cxp_reader_fail(reader);
        return false;
    }
}

static GArray *read_entries(List list)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(CxpLocationEntry));
    bool is_old = list.unit->version < 5;
    while (!list.has_ended && !list.entries.failed) {
        if (!(is_old && !list.unit->skeleton ? read_old_range(&list) : read_range(&list)))
            continue;
        if (list.has_views) {
            list.next.start_view = cxp_reader_uleb(&list.views);
            list.next.end_view = cxp_reader_uleb(&list.views);
        }
        uint64_t size = is_old ? cxp_reader_u16(&list.entries) : cxp_reader_uleb(&list.entries);
        list.next.expression = (CxpBytes){cxp_reader_take(&list.entries, size), size};
        g_array_append_val(entries, list.next);
        list.next = (CxpLocationEntry){0};
    }
    return list.entries.failed || list.views.failed ? NULL : g_steal_pointer(&entries);
}

/* A reader of at most @count bytes from @offset. */
static bool open_section(const CxpUnit *unit, uint64_t offset, uint64_t count, CxpReader *reader, GError **error)
{
    CxpBytes section;
    uint64_t end = offset + MIN(count, UINT64_MAX - offset);
    if (!cxp_units_section(unit->owner, unit->version < 5 ? CXP_DEBUG_LOC : CXP_DEBUG_LOCLISTS, offset, end, &section,
                           error))
        return false;
    *reader = cxp_reader_at((CxpBytes){section.data, MIN(section.size, end)}, offset);
    return true;
}

static bool find_start(CxpUnit *unit, CxpAttribute attribute, uint64_t *offset, GError **error)
{
    *offset = attribute.value;
    if (attribute.form != DW_FORM_loclistx)
        return true;
    /* A split unit names no base: its table follows the section's header. */
    CxpRawAttribute named = cxp_raw_own((CxpDieAddress){unit, unit->first_die}, DW_AT_loclists_base);
    uint64_t base = named.unit ? named.is.value : unit->offset_size == 8 ? 20 : 12;
    CxpReader table;
    if (!open_section(unit, base + *offset * unit->offset_size, unit->offset_size, &table, error))
        return false;
    *offset = base + cxp_reader_uint(&table, unit->offset_size);
    return !table.failed || cxp_unit_fail(unit, 0, "a location list is past the end of its table", error);
}

GArray *cxp_location_list_read(CxpDwarf *dwarf, Dwarf_Attribute *attribute, Dwarf_Attribute *views, GError **error)
{
    static const uint64_t tries[] = {USUAL_LIST_BYTES, UINT64_MAX};
    /* libdw would check an offset against a section that it has not been given. */
    CxpRawAttribute raw = cxp_raw_attribute_from_libdw(dwarf, attribute);
    CxpUnit *unit = raw.unit;
    uint64_t offset = 0, views_offset = views ? cxp_raw_attribute_from_libdw(dwarf, views).is.value : 0;
    CxpRangeReader bases = {0};
    if (!find_start(unit, raw.is, &offset, error) || !cxp_range_reader_enter(&bases, unit, error))
        return NULL;
    List list = {.unit = unit, .has_views = views, .addresses = addresses_of(&bases), .base = bases.base_address};
    for (size_t i = 0; i < G_N_ELEMENTS(tries); i++) {
        if (!open_section(unit, offset, tries[i], &list.entries, error) ||
            (views && !open_section(unit, views_offset, tries[i], &list.views, error)))
            return NULL;
        GArray *entries = read_entries(list);
        if (entries)
            return entries;
    }
    cxp_unit_fail(unit, 0, "a location list cannot be read", error);
    return NULL;
}

static bool is_before(uint64_t addr, uint64_t view, uint64_t other_addr, uint64_t other_view)
{
    return addr < other_addr || (addr == other_addr && view < other_view);
}

const CxpLocationEntry *cxp_location_list_find(const GArray *entries, uint64_t addr, uint64_t view, bool or_next)
{
    const CxpLocationEntry *next = NULL, *otherwise = NULL;
    for (guint i = 0; i < entries->len; i++) {
        const CxpLocationEntry *entry = &g_array_index(entries, CxpLocationEntry, i);
        if (entry->range.start == 0 && entry->range.end == UINT64_MAX)
            otherwise = entry;
        else if (!is_before(addr, view, entry->range.start, entry->start_view) &&
                 is_before(addr, view, entry->range.end, entry->end_view))
            return entry;
        if (or_next && entry->range.start == addr && entry->start_view > view &&
            (!next || entry->start_view < next->start_view))
            next = entry;
    }
    return next ? next : otherwise;
}
