#include "scan/unit.h"

#include "base/error.h"
#include "scan/entry.h"
#include <dwarf.h>
#include <inttypes.h>
#include <pthread.h>

#define MAX_HEADER_BYTES 40

struct CxpUnits {
    CxpUnitSource source;
    CxpUnits *supplement;
    CxpAbbrevCache *abbrevs;
    GHashTable *types;            /* by signature */
    pthread_mutex_t release_lock; /* so that no unit is released once it is kept */

    pthread_mutex_t lock;
    GPtrArray *list;
    uint64_t next_offset;
};

const char *cxp_debug_section_name(CxpDebugSection which)
{
    static const char *const names[CXP_DEBUG_SECTION_COUNT] = {
        ".debug_info",    ".debug_abbrev", ".debug_str",    ".debug_str_offsets", ".debug_line", ".debug_line_str",
        ".debug_aranges", ".debug_addr",   ".debug_ranges", ".debug_rnglists",    ".debug_loc",  ".debug_loclists",
    };
    return names[which];
}

CxpUnitSource cxp_unit_source(CxpElfFile *file, bool is_split)
{
    CxpUnitSource source = {.file = file, .is_split = is_split};
    for (CxpDebugSection which = 0; which < CXP_DEBUG_SECTION_COUNT; which++) {
        g_autofree char *name = g_strconcat(cxp_debug_section_name(which), is_split ? ".dwo" : "", NULL);
        source.sections[which] = cxp_elf_file_section(file, name);
        source.windows[which].size = cxp_section_bytes(source.sections[which]).size;
    }
    return source;
}

void cxp_unit_source_use(CxpUnitSource *self, CxpSection *section, bool is_types)
{
    self->sections[CXP_DEBUG_INFO] = section;
    self->windows[CXP_DEBUG_INFO].offset = 0;
    self->windows[CXP_DEBUG_INFO].size = cxp_section_bytes(section).size;
    self->is_types = is_types;
}

CxpUnits *cxp_units_new(const CxpUnitSource *source, CxpUnits *supplement)
{
    CxpUnits *self = g_new(CxpUnits, 1);
    *self = (CxpUnits){.source = *source,
                       .supplement = supplement,
                       .abbrevs = cxp_abbrev_cache_new(),
                       .release_lock = PTHREAD_MUTEX_INITIALIZER,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .list = g_ptr_array_new_with_free_func(g_free)};
    return self;
}

void cxp_units_free(CxpUnits *self)
{
    if (!self)
        return;
    g_clear_pointer(&self->types, g_hash_table_unref);
    g_ptr_array_unref(self->list);
    cxp_abbrev_cache_free(self->abbrevs);
    g_free(self);
}

const CxpUnitSource *cxp_units_source(const CxpUnits *self)
{
    return &self->source;
}

CxpUnits *cxp_units_supplement(const CxpUnits *self)
{
    return self->supplement;
}

bool cxp_units_section(const CxpUnits *self, CxpDebugSection which, uint64_t start, uint64_t end, CxpBytes *bytes,
                       GError **error)
{
    CxpSection *section = self->source.sections[which];
    uint64_t offset = self->source.windows[which].offset, size = self->source.windows[which].size;
    *bytes = size ? (CxpBytes){cxp_section_bytes(section).data + offset, size} : (CxpBytes){0};
    return cxp_section_fill(section, offset + MIN(start, size), offset + MIN(end, size), error);
}

bool cxp_unit_section(const CxpUnit *unit, CxpDebugSection which, CxpBytes *bytes, GError **error)
{
    return cxp_units_section(unit->owner, which, 0, UINT64_MAX, bytes, error);
}

bool cxp_unit_fail(const CxpUnit *self, uint64_t die_offset, const char *what, GError **error)
{
    const CxpUnitSource *source = &self->owner->source;
    return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "%s: the debug info is damaged at %s+0x%" PRIx64 ": %s",
                    cxp_elf_file_path(source->file), cxp_section_name(source->sections[CXP_DEBUG_INFO]),
                    source->windows[CXP_DEBUG_INFO].offset + self->offset + die_offset, what);
}

static void read_header_fields(CxpUnit *unit, CxpReader *reader, bool is_types)
{
    if (unit->version >= 5) {
        unit->type = cxp_reader_u8(reader);
        unit->address_size = cxp_reader_u8(reader);
        unit->abbrev_offset = cxp_reader_uint(reader, unit->offset_size);
    } else {
        unit->type = is_types ? DW_UT_type : DW_UT_compile;
        unit->abbrev_offset = cxp_reader_uint(reader, unit->offset_size);
        unit->address_size = cxp_reader_u8(reader);
    }
    if (unit->type != DW_UT_compile && unit->type != DW_UT_partial)
        unit->id = cxp_reader_u64(reader);
    if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
        unit->type_offset = cxp_reader_uint(reader, unit->offset_size);
}

static bool read_header(CxpUnit *unit, CxpBytes info, GError **error)
{
    CxpReader section = cxp_reader_at(info, unit->offset);
    const uint8_t *start = section.at;
    CxpReader reader = cxp_form_read_record(&section, &unit->offset_size);
    unit->size = (uint64_t)(section.at - start);
    if (section.failed)
        return cxp_unit_fail(unit, 0, "a unit runs past the end of the section", error);
    if (unit->size >= UINT32_MAX)
        return cxp_unit_fail(unit, 0, "a unit is larger than the limit of 4 GiB", error);
    uint16_t version = cxp_reader_u16(&reader);
    if (version < 2 || version > 5)
        return cxp_unit_fail(unit, 0, "a unit's DWARF version is not 2, 3, 4 or 5", error);
    unit->version = (uint8_t)version;
    read_header_fields(unit, &reader, unit->owner->source.is_types);
    unit->first_die = (uint32_t)(reader.at - start);
    if (reader.failed || unit->type < DW_UT_compile || unit->type > DW_UT_split_type ||
        (unit->address_size != 4 && unit->address_size != 8))
        return cxp_unit_fail(unit, 0, "a unit's header makes no sense", error);
    return true;
}

/* Lists the next unit, unless another thread does so first. The lock is let go while the section is inflated. */
static bool list_next(CxpUnits *self, GError **error)
{
    CxpUnit unit = {.owner = self, .offset = self->next_offset, .number = self->list->len};
    pthread_mutex_unlock(&self->lock);
    CxpBytes info;
    bool ready = cxp_units_section(self, CXP_DEBUG_INFO, unit.offset, unit.offset + MAX_HEADER_BYTES, &info, error);
    pthread_mutex_lock(&self->lock);
    if (!ready || self->next_offset != unit.offset)
        return ready;
    if (!read_header(&unit, info, error))
        return false;
    g_ptr_array_add(self->list, g_memdup2(&unit, sizeof unit));
    self->next_offset += unit.size;
    return true;
}

static bool has_unlisted(const CxpUnits *self)
{
    return self->next_offset < self->source.windows[CXP_DEBUG_INFO].size;
}

bool cxp_units_get(CxpUnits *self, size_t number, CxpUnit **unit, GError **error)
{
    bool ok = true;
    pthread_mutex_lock(&self->lock);
    while (ok && self->list->len <= number && has_unlisted(self))
        ok = list_next(self, error);
    *unit = number < self->list->len ? self->list->pdata[number] : NULL;
    pthread_mutex_unlock(&self->lock);
    return ok;
}

static int compare_with_unit(const void *offset, const void *element)
{
    const CxpUnit *unit = *(CxpUnit *const *)element;
    uint64_t wanted = *(const uint64_t *)offset;
    return wanted < unit->offset ? -1 : wanted - unit->offset >= unit->size;
}

CxpUnit *cxp_units_holding(CxpUnits *self, uint64_t info_offset, GError **error)
{
    bool ok = true;
    CxpUnit *unit = NULL;
    pthread_mutex_lock(&self->lock);
    while (ok && self->next_offset <= info_offset && has_unlisted(self))
        ok = list_next(self, error);
    if (info_offset < self->next_offset)
        unit =
            *(CxpUnit **)bsearch(&info_offset, self->list->pdata, self->list->len, sizeof(gpointer), compare_with_unit);
    pthread_mutex_unlock(&self->lock);
    if (ok && !unit)
        cxp_error_set(error, CXXPROBE_ERROR_MALFORMED,
                      "%s: the debug info is damaged: it refers to 0x%" PRIx64 ", which is in no unit",
                      cxp_elf_file_path(self->source.file), info_offset);
    return ok ? unit : NULL;
}

const GPtrArray *cxp_units_all(CxpUnits *self, GError **error)
{
    CxpUnit *none = NULL;
    return cxp_units_get(self, SIZE_MAX, &none, error) ? self->list : NULL;
}

CxpUnit *cxp_units_find_type(CxpUnits *self, uint64_t signature)
{
    if (!self->types) {
        self->types = g_hash_table_new(g_int64_hash, g_int64_equal);
        const GPtrArray *all = cxp_units_all(self, NULL);
        for (guint i = 0; all && i < all->len; i++) {
            CxpUnit *unit = all->pdata[i];
            if (unit->type_offset)
                g_hash_table_insert(self->types, &unit->id, unit);
        }
    }
    return g_hash_table_lookup(self->types, &signature);
}

CxpBytes cxp_unit_bytes(const CxpUnit *self)
{
    const CxpUnitSource *source = &self->owner->source;
    const uint8_t *section = cxp_section_bytes(source->sections[CXP_DEBUG_INFO]).data;
    return (CxpBytes){section + source->windows[CXP_DEBUG_INFO].offset + self->offset, self->size};
}

static bool read_root(CxpUnit *self, GError **error)
{
    /* A split unit names no base: its offsets follow their section's header, which DWARF 4 lacks. */
    self->str_offsets_base = self->version >= 5 ? 2 * self->offset_size : 0;
    self->is_skeleton = self->type == DW_UT_skeleton;
    self->head_size = self->first_die;
    if (self->first_die == self->size)
        return true;
    CxpAttributes attributes;
    CxpAttribute attribute;
    if (!cxp_attributes_init(&attributes, self, self->first_die, error))
        return false;
    while (cxp_attributes_next(&attributes, &attribute)) {
        if (attribute.name == DW_AT_str_offsets_base) {
            self->str_offsets_base = attribute.value;
        } else if (attribute.name == DW_AT_high_pc || attribute.name == DW_AT_ranges) {
            self->has_code = true;
        } else if (attribute.name == DW_AT_GNU_dwo_id) {
            self->id = attribute.value;
            self->is_skeleton = !self->owner->source.is_split;
        }
    }
    self->head_size = (uint32_t)(attributes.values.at - cxp_unit_bytes(self).data);
    return cxp_attributes_finish(&attributes, error);
}

bool cxp_unit_borrow(CxpUnit *self, GError **error)
{
    CxpUnits *owner = self->owner;
    CxpBytes info, abbrev;
    bool was_hole = self->is_hole; /* a hole that comes later is not filled here */
    if ((was_hole || !self->is_loaded) &&
        !cxp_units_section(owner, CXP_DEBUG_INFO, self->offset, self->offset + self->size, &info, error))
        return false;
    if (was_hole)
        self->is_hole = false;
    if (self->is_loaded)
        return true;
    if (!cxp_unit_section(self, CXP_DEBUG_ABBREV, &abbrev, error))
        return false;
    const char *problem = NULL;
    CxpFormSizes sizes = {self->version, self->offset_size, self->address_size};
    const CxpAbbrevs *abbrevs = cxp_abbrev_cache_get(owner->abbrevs, abbrev, self->abbrev_offset, sizes, &problem);
    if (!abbrevs)
        return cxp_unit_fail(self, 0, problem, error);
    pthread_mutex_lock(&owner->lock);
    if (!self->is_loaded) {
        self->abbrevs = abbrevs;
        self->is_loaded = read_root(self, error);
    }
    bool ok = self->is_loaded;
    pthread_mutex_unlock(&owner->lock);
    return ok;
}

bool cxp_unit_keep(CxpUnit *self, GError **error)
{
    if (!self->is_kept) {
        pthread_mutex_lock(&self->owner->release_lock);
        self->is_kept = true;
        pthread_mutex_unlock(&self->owner->release_lock);
    }
    return !self->is_hole || cxp_unit_borrow(self, error);
}

bool cxp_unit_load(CxpUnit *self, GError **error)
{
    return cxp_unit_keep(self, error) && cxp_unit_load_head(self, error);
}

bool cxp_unit_load_head(CxpUnit *self, GError **error)
{
    return self->is_loaded || cxp_unit_borrow(self, error);
}

/* The head stays: to reach any unit, libdw reads the header and the root DIE of each one before it. */
static bool release_body(const CxpUnit *self)
{
    const CxpUnitSource *source = &self->owner->source;
    uint64_t start = source->windows[CXP_DEBUG_INFO].offset + self->offset;
    return self->is_loaded &&
           cxp_section_release(source->sections[CXP_DEBUG_INFO], start + self->head_size, start + self->size);
}

void cxp_unit_release(CxpUnit *self)
{
    if (cxp_section_is_mapped(self->owner->source.sections[CXP_DEBUG_INFO])) {
        release_body(self);
        return;
    }
    pthread_mutex_lock(&self->owner->release_lock);
    if (!self->is_kept && release_body(self))
        self->is_hole = true;
    pthread_mutex_unlock(&self->owner->release_lock);
}
