#include "program/catalog.h"

#include "base/error.h"
#include "base/note.h"
#include "base/range_search.h"
#include "base/string_table.h"
#include "base/workers.h"
#include "scan/lookup.h"
#include "scan/named.h"

typedef struct Catalog {
    CxpIndex *narrow, *whole; /* the first question's, and that of all functions */
    GHashTable *by_key, *by_pattern;
    GArray *none;
    unsigned missing_units;
    bool expects_miss;
} Catalog;

/* The questions that one pass answers. */
typedef struct Wanted {
    GHashTable *keys;
    GPtrArray *patterns;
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
    return g_hash_table_contains(wanted->keys, GUINT_TO_POINTER(function->key)) ||
           (function->linkage_key != function->key &&
            g_hash_table_contains(wanted->keys, GUINT_TO_POINTER(function->linkage_key)));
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

static bool wants_all(const Wanted *wanted)
{
    for (guint i = 0; i < wanted->patterns->len; i++)
        if (cxp_pattern_is_broad(wanted->patterns->pdata[i]))
            return true;
    return false;
}

static void count_missing(Catalog *self, CxpProgram *program, CxpDwarf *dwarf, const CxpIndex *index)
{
    if (self->missing_units)
        return;
    g_autoptr(GError) first = NULL;
    for (guint i = 0; i < index->units->len; i++) {
        CxpUnit *unit = NULL;
        if (g_array_index(index->units, CxpIndexUnit, i).is_missing && self->missing_units++ == 0 &&
            cxp_units_get(cxp_dwarf_unit_table(dwarf), i, &unit, &first) && unit)
            cxp_dwarf_full_unit(dwarf, unit, &first);
    }
    if (first)
        cxp_note(cxp_program_listener(program), CXXPROBE_NOTE_WARNING,
                 "%s. Inlined copies cannot be seen in %u of the %u units of %s: put their .dwo files, or a .dwp, "
                 "beside it.",
                 first->message, self->missing_units, index->units->len, cxp_binary_path(cxp_program_binary(program)));
}

/* @wanted is NULL if only the whole index will do. */
static CxpIndex *index_for(Catalog *self, CxpProgram *program, CxpDwarf *dwarf, const Wanted *wanted, GError **error)
{
    cxp_cache_use(cxp_program_cache(program));
    CxpIndex *index = self->whole ? self->whole : cxp_cache_index(cxp_program_cache(program));
    if (!index) {
        bool wants_few = wanted && !wants_all(wanted) && !self->expects_miss;
        CxpIndexQuestion question = {wants_few ? is_wanted : NULL, wanted, .is_narrow = wants_few && !self->narrow};
        index = cxp_index_scan(cxp_dwarf_unit_table(dwarf), cxp_dwarf_splits(dwarf), question, error);
        *(question.is_narrow ? &self->narrow : &self->whole) = index;
    }
    if (index)
        count_missing(self, program, dwarf, index);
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

static UnitReader unit_reader(CxpDwarf *dwarf, const CxpIndex *index, uint32_t number)
{
    return (UnitReader){
        .dwarf = dwarf, .indexed = &g_array_index(index->units, CxpIndexUnit, number), .number = number};
}

static bool open_unit(UnitReader *self, GError **error)
{
    CxpUnit *unit = NULL;
    if (!cxp_units_get(cxp_dwarf_unit_table(self->dwarf), self->number, &unit, error))
        return false;
    if (!unit)
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "The debug info changed while it was being read. Try again.");
    self->unit = cxp_dwarf_full_unit(self->dwarf, unit, error);
    return self->unit && cxp_unit_keep(self->unit, error) && cxp_texts_init(&self->texts, self->unit->owner, error);
}

static bool read_record(UnitReader *self, uint32_t number, CxpRecord *record, GError **error)
{
    if (!self->unit && !open_unit(self, error))
        return false;
    const CxpIndexFunction *function = &self->indexed->functions[number];
    *record = (CxpRecord){cxp_texts_get(&self->texts, function->name),
                          cxp_texts_get(&self->texts, function->linkage),
                          self->unit,
                          function->die_offset,
                          function->last_body,
                          self->indexed->bodies};
    return true;
}

static bool select_by_key(CxpDwarf *dwarf, CxpIndex *index, uint32_t key, GArray *records, GError **error)
{
    cxp_lookup_build(index);
    size_t count = 0;
    const CxpIndexKey *bucket = cxp_lookup_bucket(index, key, &count);
    UnitReader reader = {0};
    for (const CxpIndexKey *entry = bucket; entry < bucket + count; entry++) {
        CxpRecord record;
        if (entry->key != key)
            continue;
        if (!reader.indexed || reader.number != entry->unit)
            reader = unit_reader(dwarf, index, entry->unit);
        if (!read_record(&reader, entry->function, &record, error))
            return false;
        g_array_append_val(records, record);
    }
    return true;
}

/* Where a pattern's clue is in the .debug_str of the debug file, or of its supplement. */
typedef struct Clues {
    CxpBytes strings;
    GArray *ranges;
} Clues;

/* A pass over the names of all functions, with a job for each unit. */
typedef struct Sifting {
    CxpDwarf *dwarf;
    const CxpIndex *index;
    const CxpPattern *pattern; /* NULL keeps them all */
    struct Sifted {
        GArray *records;
        GError *error;
    } * units;
    Clues clues[2]; /* all zero if unknown */
} Sifting;

static void find_clues(Sifting *self)
{
    const char *clue = self->pattern ? cxp_pattern_symbol_text(self->pattern) : NULL;
    const CxpUnits *units = cxp_dwarf_unit_table(self->dwarf);
    for (Clues *clues = self->clues; clue && units; clues++, units = cxp_units_supplement(units)) {
        if (!cxp_section_read_strings(cxp_units_source(units)->sections[CXP_DEBUG_STR], &clues->strings, NULL))
            clues->strings = (CxpBytes){0};
        clues->ranges = cxp_string_table_search(clues->strings, clue, strlen(clue));
    }
}

/* It does not read @text, which would be a miss of the processor's caches. */
static bool lacks_clue(const Sifting *self, const char *text)
{
    for (const Clues *clues = self->clues; clues < self->clues + G_N_ELEMENTS(self->clues); clues++) {
        size_t offset = (uintptr_t)text - (uintptr_t)clues->strings.data;
        if (offset < clues->strings.size)
            return !cxp_sorted_ranges_find(clues->ranges, offset);
    }
    return !text && self->clues->ranges;
}

static bool may_match(const Sifting *self, const CxpRecord *record)
{
    if (lacks_clue(self, record->name) && lacks_clue(self, record->linkage))
        return cxp_pattern_may_match_unseen(self->pattern, record->linkage);
    return cxp_pattern_may_match(self->pattern, record->name, record->linkage);
}

static bool sift_unit(void *data, size_t number, unsigned worker G_GNUC_UNUSED)
{
    const Sifting *self = data;
    struct Sifted *sifted = &self->units[number];
    UnitReader reader = unit_reader(self->dwarf, self->index, (uint32_t)number);
    sifted->records = records_new();
    for (uint32_t i = 0; i < reader.indexed->function_count; i++) {
        CxpRecord record;
        if (!read_record(&reader, i, &record, &sifted->error))
            return false;
        if (!self->pattern || may_match(self, &record))
            g_array_append_val(sifted->records, record);
    }
    return true;
}

static bool sift(const Catalog *self, CxpDwarf *dwarf, const CxpIndex *index, const CxpPattern *pattern,
                 GArray *records, GError **error)
{
    g_autofree struct Sifted *units = g_new0(struct Sifted, index->units->len);
    Sifting sifting = {dwarf, index, pattern, .units = units};
    if (index != self->narrow)
        find_clues(&sifting);
    cxp_workers_run(index->units->len, sift_unit, &sifting);
    for (size_t i = 0; i < G_N_ELEMENTS(sifting.clues); i++)
        g_clear_pointer(&sifting.clues[i].ranges, g_array_unref);
    bool ok = true;
    for (guint i = 0; i < index->units->len && units[i].records; i++) {
        g_array_append_vals(records, units[i].records->data, units[i].records->len);
        g_array_unref(units[i].records);
        ok = cxp_error_keep_first(ok, units[i].error, error);
    }
    return ok;
}

static bool answer(Catalog *self, CxpProgram *program, CxpDwarf *dwarf, const Wanted *wanted, GError **error)
{
    CxpIndex *index = index_for(self, program, dwarf, wanted, error);
    if (!index)
        return false;
    GHashTableIter each;
    gpointer key;
    for (g_hash_table_iter_init(&each, wanted->keys); g_hash_table_iter_next(&each, &key, NULL);) {
        g_autoptr(GArray) records = records_new();
        if (!select_by_key(dwarf, index, GPOINTER_TO_UINT(key), records, error))
            return false;
        g_hash_table_insert(self->by_key, key, g_steal_pointer(&records));
    }
    for (guint i = 0; i < wanted->patterns->len; i++) {
        const CxpPattern *pattern = wanted->patterns->pdata[i];
        g_autoptr(GArray) records = records_new();
        if (!sift(self, dwarf, index, pattern, records, error))
            return false;
        g_hash_table_insert(self->by_pattern, g_strdup(cxp_pattern_text(pattern)), g_steal_pointer(&records));
    }
    return true;
}

bool cxp_catalog_prepare(CxpProgram *program, const GArray *keys, const GPtrArray *patterns, GError **error)
{
    Catalog *self = catalog_of(program);
    CxpDwarf *dwarf = NULL;
    if (!cxp_program_dwarf(program, &dwarf, error))
        return false;
    g_autoptr(GHashTable) new_keys = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) new_patterns = g_ptr_array_new();
    for (guint i = 0; keys && i < keys->len; i++) {
        gpointer key = GUINT_TO_POINTER(g_array_index(keys, uint32_t, i));
        if (!g_hash_table_contains(self->by_key, key))
            g_hash_table_add(new_keys, key);
    }
    for (guint i = 0; patterns && i < patterns->len; i++)
        if (!g_hash_table_contains(self->by_pattern, cxp_pattern_text(patterns->pdata[i])))
            g_ptr_array_add(new_patterns, patterns->pdata[i]);
    return !dwarf || (!g_hash_table_size(new_keys) && !new_patterns->len) ||
           answer(self, program, dwarf, &(Wanted){new_keys, new_patterns}, error);
}

typedef struct Foresight {
    const CxpUnits *units;
    CxpInflation *info;
    const char *word;
    bool is_miss;
    atomic_bool is_done;
} Foresight;

/* One job inflates and searches the strings. The other meanwhile starts on .debug_info, which bounds the scan. */
static bool foresee(void *data, size_t job, unsigned worker G_GNUC_UNUSED)
{
    Foresight *self = data;
    if (job == 0) {
        g_autofree char *templated = g_strconcat(self->word, "<", NULL);
        self->is_miss = cxp_named_strings_lack(self->units, self->word, strlen(self->word) + 1) &&
                        cxp_named_strings_lack(self->units, templated, strlen(templated));
        self->is_done = true;
    }
    while (!self->is_done && cxp_inflation_advance(self->info))
        ;
    return true;
}

void cxp_catalog_foresee(CxpProgram *program, CxpDwarf *dwarf, const char *word)
{
    Catalog *self = catalog_of(program);
    const CxpUnits *units = cxp_dwarf_unit_table(dwarf);
    Foresight foresight = {units, cxp_section_inflation(cxp_units_source(units)->sections[CXP_DEBUG_INFO]),
                           .word = word};
    /* The shortest names are in their DIEs. */
    if (!self->narrow && !self->whole && foresight.info && strlen(word) >= sizeof(uint32_t))
        cxp_workers_run(2, foresee, &foresight);
    self->expects_miss = foresight.is_miss;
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
    return !index || sift(catalog_of(program), dwarf, index, NULL, records, error) ? g_steal_pointer(&records) : NULL;
}

unsigned cxp_catalog_missing_units(CxpProgram *program)
{
    return catalog_of(program)->missing_units;
}
