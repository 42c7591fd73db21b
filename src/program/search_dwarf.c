/* Which of the functions that the DWARF tells of match. */
#include "dwarf/scope.h"
#include "dwarf/type_name.h"
#include "name/demangle.h"
#include "name/qualified.h"
#include "name/symbol.h"
#include "name/variant.h"
#include "program/search.h"

static bool record_die(const CxpSearch *self, const CxpRecord *record, Dwarf_Die *die, GError **error)
{
    return cxp_dwarf_die(self->dwarf, record->unit, record->die_offset, die, error);
}

/* Mangled names do not say which namespaces are inline. */
static bool matches_past_inline_namespaces(const CxpSearch *self, const char *name, Dwarf_Die *die)
{
    g_autofree const char **namespaces = cxp_scope_inline_namespaces(self->dwarf, die);
    return namespaces[0] && cxp_pattern_matches_inline(self->query->pattern, name, namespaces);
}

/* Walking up the scopes is dear, so first try as if they all were. */
static bool could_match_past_inline_namespaces(const CxpPattern *pattern, const char *linkage)
{
    if (!cxp_pattern_may_match_symbol(pattern, linkage))
        return false;
    g_autofree char *qualified = cxp_demangle_or_copy(linkage, CXP_NAME_SHORT);
    g_autofree char *bare = cxp_name_without_templates(qualified);
    g_auto(GStrv) scopes = g_strsplit(bare, "::", -1);
    return cxp_pattern_matches_inline(pattern, linkage, (const char *const *)scopes);
}

static bool test_record(const CxpSearch *self, const CxpRecord *record, bool *matches, GError **error)
{
    const CxpPattern *pattern = self->query->pattern;
    bool is_mangled = record->linkage && cxp_symbol_is_mangled(record->linkage);
    *matches = (record->name && cxp_pattern_matches_name(pattern, record->name)) ||
               (record->linkage && cxp_pattern_matches_symbol(pattern, record->linkage));
    if (*matches || (!is_mangled && (!record->name || cxp_pattern_is_one_word(pattern))) ||
        (is_mangled && !could_match_past_inline_namespaces(pattern, record->linkage)))
        return true;
    Dwarf_Die die;
    if (!record_die(self, record, &die, error))
        return false;
    const char *name = is_mangled ? record->linkage : cxp_function_of_die(self->program, &die)->signature;
    *matches = (!is_mangled && cxp_pattern_matches_signature(pattern, name)) ||
               matches_past_inline_namespaces(self, name, &die);
    return true;
}

/* With typedefs and enumerators, a C function with its parameters, and Rust's {impl#0}. */
static bool test_record_as_written(const CxpSearch *self, const CxpRecord *record, bool *matches, GError **error)
{
    bool is_rust = record->linkage && cxp_symbol_is_mangled(record->linkage) && cxp_symbol_is_rust(record->linkage);
    if (!is_rust && !cxp_pattern_has_brackets(self->query->pattern))
        return true;
    Dwarf_Die die;
    if (!record_die(self, record, &die, error))
        return false;
    g_autofree char *name = cxp_scope_qualified_name(self->dwarf, &die);
    g_autofree char *parameters = cxp_type_written_parameter_list(self->dwarf, &die);
    g_autofree char *signature = g_strconcat(name, parameters, NULL);
    *matches = cxp_pattern_matches_signature(self->query->pattern, signature) ||
               matches_past_inline_namespaces(self, signature, &die);
    return true;
}

typedef bool (*RecordTest)(const CxpSearch *self, const CxpRecord *record, bool *matches, GError **error);

static bool add_matching(CxpSearch *self, const GArray *records, RecordTest test, GError **error)
{
    /* The linker merges strings, so one function has one pointer for its linkage name in all units. */
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) matching = g_ptr_array_new();
    for (guint i = 0; i < records->len; i++) {
        const CxpRecord *record = &g_array_index(records, CxpRecord, i);
        gpointer verdict = NULL;
        bool matches = false;
        if (g_hash_table_lookup_extended(verdicts, record->linkage, NULL, &verdict))
            matches = verdict != NULL;
        else if (!test(self, record, &matches, error))
            return false;
        else if (record->linkage && cxp_symbol_is_mangled(record->linkage))
            g_hash_table_insert(verdicts, (gpointer)record->linkage, matches ? self : NULL);
        if (matches)
            g_ptr_array_add(matching, (gpointer)record);
    }
    return cxp_search_add_records(self, matching, error);
}

bool cxp_search_add_by_name(CxpSearch *self, GError **error)
{
    const GArray *records = cxp_catalog_for_pattern(self->program, self->query->pattern, error);
    return records && add_matching(self, records, test_record, error);
}

static bool is_constructor(const char *symbol)
{
    return symbol && cxp_symbol_variant(symbol) != CXP_NO_VARIANT;
}

/* Whether the pattern's last word names a class, as a base's constructor would show: its own, or an imported one. */
static bool ends_in_class(const CxpSearch *self, const GArray *namesakes)
{
    for (guint i = 0; i < namesakes->len; i++)
        if (is_constructor(g_array_index(namesakes, CxpRecord, i).linkage))
            return true;
    g_autofree char *name = cxp_demangle_or_copy(cxp_pattern_text(self->query->pattern), CXP_NAME_SHORT);
    g_autofree char *word = cxp_name_last_part(name);
    g_autofree char *mangled = g_strdup_printf("%zu%sC", strlen(word), word);
    g_autoptr(GPtrArray) symbols = cxp_symbols_containing(self->symbols, mangled);
    return symbols->len > 0;
}

/* The demangler calls a constructor that is inherited Derived::Base, and GCC's DWARF Derived. A second key may cost a
 * second scan, so it is tried only where there is a sign of one. */
static bool add_inherited(CxpSearch *self, const GArray *namesakes, GError **error)
{
    uint32_t key = 0;
    if (!cxp_pattern_class_key(self->query->pattern, &key))
        return true;
    bool is_likely = !self->matches->instances->len && ends_in_class(self, namesakes);
    for (guint i = 0; i < self->named_symbols->len; i++)
        is_likely |= cxp_symbol_is_inherited(((const CxpSymbol *)self->named_symbols->pdata[i])->name);
    if (!is_likely)
        return true;
    const GArray *records = cxp_catalog_with_key(self->program, key, error);
    return records && add_matching(self, records, test_record, error);
}

bool cxp_search_add_by_other_spellings(CxpSearch *self, GError **error)
{
    if (self->version || cxp_pattern_is_glob(self->query->pattern))
        return true;
    const GArray *namesakes = cxp_catalog_for_pattern(self->program, self->query->pattern, error);
    /* Walking the scopes of every namesake is the last resort. */
    return namesakes &&
           (self->matches->instances->len || add_matching(self, namesakes, test_record_as_written, error)) &&
           add_inherited(self, namesakes, error);
}

bool cxp_search_add_function(CxpSearch *self, const CxpFunction *function, GError **error)
{
    const GArray *records = cxp_catalog_with_key(self->program, cxp_name_key(function->name), error);
    if (!records)
        return false;
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (guint i = 0; i < records->len; i++) {
        const CxpRecord *record = &g_array_index(records, CxpRecord, i);
        /* Spares most of them a visit to their DIE. Variants of a constructor differ in one digit. */
        if (!record->linkage != !function->linkage ||
            (record->linkage && strlen(record->linkage) != strlen(function->linkage)))
            continue;
        Dwarf_Die die;
        if (!record_die(self, record, &die, error))
            return false;
        if (cxp_function_of_die(self->program, &die) == function)
            g_ptr_array_add(own, (gpointer)record);
    }
    return cxp_search_add_records(self, own, error);
}
