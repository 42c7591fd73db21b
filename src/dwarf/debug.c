#include "dwarf/debug.h"

#include "base/workers.h"
#include "dwarf/handle.h"
#include "scan/entry.h"
#include <pthread.h>

/* What any DIE's names and addresses are read from. */
static const CxpDebugSection SHARED[] = {CXP_DEBUG_STR,  CXP_DEBUG_RNGLISTS, CXP_DEBUG_RANGES,     CXP_DEBUG_ABBREV,
                                         CXP_DEBUG_ADDR, CXP_DEBUG_LINE_STR, CXP_DEBUG_STR_OFFSETS};

struct CxpDwarf {
    CxpBinary *binary;
    CxpElfFile *file;
    CxpUnits *units, *types, *supplement;
    CxpSplits *splits;

    CxpHandle *main_handle, *supplement_handle;
    GHashTable *split_handles; /* by CxpUnits */
    GHashTable *units_by_cu;   /* for each unit that a DIE was handed out from */
    CxpNesting *nesting;
    pthread_mutex_t types_lock;
    GHashTable *named; /* earlier answers of cxp_dwarf_find_named() */
    Dwarf_CFI *eh_frame;
};

CxpDwarf *cxp_dwarf_new(CxpBinary *binary, GError **error)
{
    CxpElfFile *file = NULL, *supplement = NULL;
    if (!cxp_binary_debug_file(binary, &file, error) || !cxp_binary_supplement(binary, &supplement, error))
        return NULL;
    CxpDwarf *self = g_new0(CxpDwarf, 1);
    self->binary = binary;
    self->file = file;
    if (supplement) {
        CxpUnitSource shared = cxp_unit_source(supplement, false);
        self->supplement = cxp_units_new(&shared, NULL);
    }
    CxpUnitSource source = cxp_unit_source(file, false);
    self->units = cxp_units_new(&source, self->supplement);
    cxp_unit_source_use(&source, cxp_elf_file_section(file, ".debug_types"), true);
    self->types = cxp_units_new(&source, self->supplement);
    self->splits = cxp_splits_new(binary);
    self->split_handles = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)cxp_handle_free);
    self->units_by_cu = g_hash_table_new(NULL, NULL);
    self->nesting = cxp_nesting_new();
    pthread_mutex_init(&self->types_lock, NULL);
    self->named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    return self;
}

void cxp_dwarf_free(CxpDwarf *self)
{
    if (!self)
        return;
    g_clear_pointer(&self->eh_frame, dwarf_cfi_end);
    g_hash_table_unref(self->named);
    cxp_nesting_free(self->nesting);
    g_hash_table_unref(self->units_by_cu);
    g_hash_table_unref(self->split_handles);
    cxp_handle_free(self->main_handle);
    cxp_handle_free(self->supplement_handle);
    cxp_splits_free(self->splits);
    cxp_units_free(self->types);
    cxp_units_free(self->units);
    cxp_units_free(self->supplement);
    g_free(self);
}

CxpBinary *cxp_dwarf_binary(const CxpDwarf *self)
{
    return self->binary;
}

CxpUnits *cxp_dwarf_unit_table(const CxpDwarf *self)
{
    return self->units;
}

CxpSplits *cxp_dwarf_splits(const CxpDwarf *self)
{
    return self->splits;
}

CxpNesting *cxp_dwarf_nesting(const CxpDwarf *self)
{
    return self->nesting;
}

const GPtrArray *cxp_dwarf_units(CxpDwarf *self, GError **error)
{
    return cxp_units_all(self->units, error);
}

CxpUnit *cxp_dwarf_unit_at(CxpDwarf *self, uint64_t info_offset, GError **error)
{
    return cxp_units_holding(self->units, info_offset, error);
}

CxpUnit *cxp_dwarf_full_unit(CxpDwarf *self, CxpUnit *unit, GError **error)
{
    return cxp_splits_full_unit(self->splits, unit, error);
}

CxpUnit *cxp_dwarf_unit_of(CxpDwarf *self, const Dwarf_Die *die)
{
    return g_hash_table_lookup(self->units_by_cu, die->cu);
}

static bool fill_shared_section(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const CxpUnitSource *source = data;
    return cxp_section_fill(source->sections[SHARED[index]], 0, UINT64_MAX, NULL);
}

static CxpHandle *open_file(const CxpUnits *units, GError **error)
{
    CxpUnitSource source = *cxp_units_source(units);
    if (!cxp_section_is_ready(source.sections[CXP_DEBUG_STR]))
        cxp_workers_run(G_N_ELEMENTS(SHARED), fill_shared_section, &source);
    for (size_t i = 0; i < G_N_ELEMENTS(SHARED); i++)
        if (!cxp_section_fill(source.sections[SHARED[i]], 0, UINT64_MAX, error))
            return NULL;
    /* libdw 0.188 trusts each string to end. */
    CxpTexts texts;
    return cxp_texts_init(&texts, units, error) ? cxp_handle_open(source.file, error) : NULL;
}

static bool open_handles(CxpDwarf *self, GError **error)
{
    if (self->main_handle)
        return true;
    if (self->supplement && !self->supplement_handle && !(self->supplement_handle = open_file(self->supplement, error)))
        return false;
    self->main_handle = open_file(self->units, error);
    if (self->main_handle && self->supplement_handle)
        dwarf_setalt(self->main_handle->dwarf, self->supplement_handle->dwarf);
    return self->main_handle != NULL;
}

static const CxpHandle *handle_of(CxpDwarf *self, CxpUnit *unit, GError **error)
{
    if (!open_handles(self, error))
        return NULL;
    if (!cxp_units_source(unit->owner)->is_split)
        return unit->owner == self->supplement ? self->supplement_handle : self->main_handle;
    CxpHandle *handle = g_hash_table_lookup(self->split_handles, unit->owner);
    if (!handle && (handle = cxp_handle_open_split(unit, error)))
        g_hash_table_insert(self->split_handles, unit->owner, handle);
    return handle;
}

bool cxp_dwarf_die(CxpDwarf *self, CxpUnit *unit, uint64_t die_offset, Dwarf_Die *die, GError **error)
{
    const CxpHandle *handle = cxp_unit_load(unit, error) ? handle_of(self, unit, error) : NULL;
    if (!handle)
        return false;
    Dwarf_Off offset = unit->offset + die_offset;
    if (die_offset < unit->first_die || die_offset >= unit->size ||
        !(cxp_units_source(unit->owner)->is_types ? dwarf_offdie_types(handle->dwarf, offset, die)
                                                  : dwarf_offdie(handle->dwarf, offset, die)))
        return cxp_unit_fail(unit, die_offset, "there is no entry where one should be", error);
    g_hash_table_insert(self->units_by_cu, die->cu, unit);
    return true;
}

CxpUnit *cxp_dwarf_type_unit(CxpDwarf *self, const CxpUnit *from, uint64_t signature)
{
    CxpUnit *unit = NULL;
    pthread_mutex_lock(&self->types_lock);
    if (cxp_units_source(from->owner)->is_split)
        unit = cxp_splits_find_type(self->splits, from, signature);
    else if (!(unit = cxp_units_find_type(self->types, signature)))
        unit = cxp_units_find_type(self->units, signature);
    pthread_mutex_unlock(&self->types_lock);
    return unit;
}

Dwarf_Frame *cxp_dwarf_frame_at(CxpDwarf *self, uint64_t addr)
{
    Dwarf_Frame *frame = NULL;
    if (!self->eh_frame)
        self->eh_frame = dwarf_getcfi_elf(cxp_elf_file_elf(cxp_binary_file(self->binary)));
    if (dwarf_cfi_addrframe(self->eh_frame, addr, &frame) == 0)
        return frame;
    CxpSection *section = cxp_elf_file_section(self->file, ".debug_frame");
    if (section && cxp_section_fill(section, 0, UINT64_MAX, NULL) && open_handles(self, NULL) &&
        dwarf_cfi_addrframe(dwarf_getcfi(self->main_handle->dwarf), addr, &frame) == 0)
        return frame;
    return NULL;
}

static GArray *search_named(CxpDwarf *self, const CxpNamed *wanted, GError **error)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(CxpDieAddress));
    CxpUnits *tables[] = {self->units, self->types, self->supplement};
    for (size_t i = 0; i < G_N_ELEMENTS(tables) && tables[i]; i++)
        if (!cxp_named_find(tables[i], self->splits, wanted, found, error))
            return NULL;
    g_autoptr(GArray) dies = g_array_new(false, false, sizeof(Dwarf_Die));
    g_array_set_size(dies, found->len);
    for (guint i = 0; i < found->len; i++) {
        const CxpDieAddress *address = &g_array_index(found, CxpDieAddress, i);
        if (!cxp_dwarf_die(self, address->unit, address->die_offset, &g_array_index(dies, Dwarf_Die, i), error))
            return NULL;
    }
    return g_steal_pointer(&dies);
}

GArray *cxp_dwarf_find_named(CxpDwarf *self, const CxpNamed *wanted, GError **error)
{
    g_autoptr(GString) question = g_string_new(NULL);
    for (const unsigned *tag = wanted->tags; *tag; tag++)
        g_string_append_printf(question, "%u,", *tag);
    g_string_append_printf(question, " %d %s", wanted->skips_declarations, wanted->name);
    GArray *dies = g_hash_table_lookup(self->named, question->str);
    if (!dies && (dies = search_named(self, wanted, error)))
        g_hash_table_insert(self->named, g_strdup(question->str), dies);
    return dies ? g_array_copy(dies) : NULL;
}
