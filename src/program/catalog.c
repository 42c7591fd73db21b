#include "program/catalog.h"

#include "base/note.h"

typedef struct Catalog {
    CxpIndex *narrow, *whole; /* the first question's, and that of all functions */
    GHashTable *by_key, *by_pattern;
    GArray *none;
    unsigned missing_units;
} Catalog;

/* The questions that one pass answers, each with the array of its records. */
typedef struct Wanted {
    GHashTable *by_key;
    GPtrArray *patterns, *by_pattern;
} Wanted;

static GArray *records_new(void)
{
    return g_array_new(false, false, sizeof(CxpRecord));
}

static void *catalog_new(CxpProgram *program G_GNUC_UNUSED)
{
    Catalog *self = g_new0(Catalog, 1);
    self->by_key = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    self->by_pattern = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    self->none = records_new();
    return self;
}

static void catalog_free(void *data)
{
    Catalog *self = data;
    g_hash_table_unref(self->by_key);
    g_hash_table_unref(self->by_pattern);
    g_array_unref(self->none);
    cxp_index_free(self->narrow);
    cxp_index_free(self->whole);
    g_free(self);
}

static Catalog *catalog_of(CxpProgram *program)
{
    return cxp_program_attachment(program, catalog_new, catalog_free);
}

static bool has_wanted_key(const Wanted *wanted, const CxpIndexFunction *function)
{
    return g_hash_table_contains(wanted->by_key, GUINT_TO_POINTER(function->key)) ||
           (function->linkage_key != function->key &&
            g_hash_table_contains(wanted->by_key, GUINT_TO_POINTER(function->linkage_key)));
}

static bool is_wanted(const void *data, const CxpIndexFunction *function, const CxpTexts *texts)
{
    const Wanted *wanted = data;
    for (guint i = 0; i < wanted->patterns->len; i++)
        if (cxp_pattern_may_match(wanted->patterns->pdata[i], cxp_texts_get(texts, function->name),
                                  cxp_texts_get(texts, function->linkage)))
            return true;
    return has_wanted_key(wanted, function);
}

static void count_missing(Catalog *self, CxpProgram *program, const CxpIndex *index)
{
    unsigned missing = 0;
    for (guint i = 0; i < index->units->len; i++)
        missing += g_array_index(index->units, CxpIndexUnit, i).is_missing;
    if (missing && !self->missing_units)
        cxp_note(cxp_program_listener(program), CXXPROBE_NOTE_WARNING,
                 "The .dwo files of %u of the %u units of %s are missing, so inlined copies there cannot be seen.",
                 missing, index->units->len, cxp_binary_path(cxp_program_binary(program)));
    self->missing_units = missing;
}

/* @wanted is NULL if only the whole index will do. */
static const CxpIndex *index_for(Catalog *self, CxpProgram *program, CxpDwarf *dwarf, const Wanted *wanted,
                                 GError **error)
{
    if (self->whole)
        return self->whole;
    bool is_narrow = wanted && !self->narrow;
    CxpIndex *index = cxp_index_scan(cxp_dwarf_unit_table(dwarf), cxp_dwarf_splits(dwarf), is_narrow ? is_wanted : NULL,
                                     wanted, error);
    if (index)
        count_missing(self, program, index);
    *(is_narrow ? &self->narrow : &self->whole) = index;
    return index;
}

/* Finds a unit, and its strings, only once one of its functions is wanted. */
typedef struct UnitReader {
    CxpDwarf *dwarf;
    const CxpIndexUnit *indexed;
    uint32_t number;
    CxpUnit *unit;
    CxpTexts texts;
} UnitReader;

static bool read_record(UnitReader *self, const CxpIndexFunction *function, CxpRecord *record, GError **error)
{
    if (!self->unit) {
        CxpUnit *unit = NULL;
        if (!cxp_units_get(cxp_dwarf_unit_table(self->dwarf), self->number, &unit, error) || !unit ||
            !(self->unit = cxp_dwarf_full_unit(self->dwarf, unit, error)) ||
            !cxp_texts_init(&self->texts, self->unit->owner, error))
            return false;
    }
    *record = (CxpRecord){cxp_texts_get(&self->texts, function->name),
                          cxp_texts_get(&self->texts, function->linkage),
                          self->unit,
                          function->die_offset,
                          function->last_body,
                          self->indexed->bodies};
    return true;
}

static void add_to_key(const Wanted *wanted, uint32_t key, const CxpRecord *record)
{
    GArray *records = g_hash_table_lookup(wanted->by_key, GUINT_TO_POINTER(key));
    if (records)
        g_array_append_vals(records, record, 1);
}

static bool select_from_unit(UnitReader *reader, const Wanted *wanted, GError **error)
{
    for (uint32_t i = 0; i < reader->indexed->function_count; i++) {
        const CxpIndexFunction *function = &reader->indexed->functions[i];
        CxpRecord record;
        if (!wanted->patterns->len && !has_wanted_key(wanted, function))
            continue;
        if (!read_record(reader, function, &record, error))
            return false;
        add_to_key(wanted, function->key, &record);
        if (function->linkage_key != function->key)
            add_to_key(wanted, function->linkage_key, &record);
        for (guint p = 0; p < wanted->patterns->len; p++)
            if (cxp_pattern_may_match(wanted->patterns->pdata[p], record.name, record.linkage))
                g_array_append_val(wanted->by_pattern->pdata[p], record);
    }
    return true;
}

static UnitReader unit_reader(CxpDwarf *dwarf, const CxpIndex *index, uint32_t number)
{
    return (UnitReader){.dwarf = dwarf, .indexed = &g_array_index(index->units, CxpIndexUnit, number), .number = number};
}

static bool answer(Catalog *self, CxpProgram *program, CxpDwarf *dwarf, const Wanted *wanted, GError **error)
{
    const CxpIndex *index = index_for(self, program, dwarf, wanted, error);
    if (!index)
        return false;
    for (uint32_t number = 0; number < index->units->len; number++) {
        UnitReader reader = unit_reader(dwarf, index, number);
        if (!select_from_unit(&reader, wanted, error))
            return false;
    }
    GHashTableIter each;
    gpointer key, records;
    for (g_hash_table_iter_init(&each, wanted->by_key); g_hash_table_iter_next(&each, &key, &records);)
        g_hash_table_insert(self->by_key, key, g_array_ref(records));
    for (guint i = 0; i < wanted->patterns->len; i++)
        g_hash_table_insert(self->by_pattern, g_strdup(cxp_pattern_text(wanted->patterns->pdata[i])),
                            g_array_ref(wanted->by_pattern->pdata[i]));
    return true;
}

bool cxp_catalog_prepare(CxpProgram *program, const GArray *keys, const GPtrArray *patterns, GError **error)
{
    Catalog *self = catalog_of(program);
    CxpDwarf *dwarf = NULL;
    if (!cxp_program_dwarf(program, &dwarf, error))
        return false;
    g_autoptr(GHashTable) new_keys = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) new_patterns = g_ptr_array_new();
    g_autoptr(GPtrArray) their_records = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; keys && i < keys->len; i++) {
        gpointer key = GUINT_TO_POINTER(g_array_index(keys, uint32_t, i));
        if (!g_hash_table_contains(self->by_key, key) && !g_hash_table_contains(new_keys, key))
            g_hash_table_insert(new_keys, key, records_new());
    }
    for (guint i = 0; patterns && i < patterns->len; i++) {
        if (!g_hash_table_contains(self->by_pattern, cxp_pattern_text(patterns->pdata[i]))) {
            g_ptr_array_add(new_patterns, patterns->pdata[i]);
            g_ptr_array_add(their_records, records_new());
        }
    }
    return !dwarf || (!g_hash_table_size(new_keys) && !new_patterns->len) ||
           answer(self, program, dwarf, &(Wanted){new_keys, new_patterns, their_records}, error);
}

const GArray *cxp_catalog_with_key(CxpProgram *program, uint32_t key, GError **error)
{
    Catalog *self = catalog_of(program);
    if (!g_hash_table_contains(self->by_key, GUINT_TO_POINTER(key))) {
        g_autoptr(GArray) keys = g_array_new(false, false, sizeof key);
        if (!cxp_catalog_prepare(program, g_array_append_val(keys, key), NULL, error))
            return NULL;
    }
    const GArray *records = g_hash_table_lookup(self->by_key, GUINT_TO_POINTER(key));
    return records ? records : self->none;
}

const GArray *cxp_catalog_for_pattern(CxpProgram *program, const CxpPattern *pattern, GError **error)
{
    uint32_t key = 0;
    if (cxp_pattern_key(pattern, &key))
        return cxp_catalog_with_key(program, key, error);
    g_autoptr(GPtrArray) patterns = g_ptr_array_new();
    g_ptr_array_add(patterns, (gpointer)pattern);
    if (!cxp_catalog_prepare(program, NULL, patterns, error))
        return NULL;
    Catalog *self = catalog_of(program);
    const GArray *records = g_hash_table_lookup(self->by_pattern, cxp_pattern_text(pattern));
    return records ? records : self->none;
}

GArray *cxp_catalog_all(CxpProgram *program, GError **error)
{
    CxpDwarf *dwarf = NULL;
    const CxpIndex *index = NULL;
    if (!cxp_program_dwarf(program, &dwarf, error) ||
        (dwarf && !(index = index_for(catalog_of(program), program, dwarf, NULL, error))))
        return NULL;
    g_autoptr(GArray) records = records_new();
    for (uint32_t number = 0; index && number < index->units->len; number++) {
        UnitReader reader = unit_reader(dwarf, index, number);
        guint first = records->len;
        g_array_set_size(records, first + reader.indexed->function_count);
        for (uint32_t i = 0; i < reader.indexed->function_count; i++)
            if (!read_record(&reader, &reader.indexed->functions[i], &g_array_index(records, CxpRecord, first + i), error))
                return NULL;
    }
    return g_steal_pointer(&records);
}

unsigned cxp_catalog_missing_units(CxpProgram *program)
{
    return catalog_of(program)->missing_units;
}
