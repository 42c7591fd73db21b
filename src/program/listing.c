#include "program/listing.h"

#include "base/error.h"
#include "base/workers.h"
#include "dwarf/scope.h"
#include "name/demangle.h"
#include "name/symbol.h"
#include "program/instance.h"
#include "scan/ranges.h"

/* A symbol or a linkage name. */
typedef struct Candidate {
    const char *symbol;
    const char *name; /* NULL until the filter has passed it */
    bool has_code;
} Candidate;

typedef struct Lister {
    CxpProgram *program;
    CxpDwarf *dwarf;
    CxpSymbols *symbols;
    CxpSelection selection;
    CxpListing *listing;
    CxpRangeReader *reader;
    GArray *candidates;
    GHashTable *numbers; /* for each symbol, its candidate's index plus 1 */
} Lister;

static const char *keep(const Lister *self, unsigned worker, const char *text, size_t length)
{
    return g_string_chunk_insert_len(self->listing->texts->pdata[worker], text, (gssize)length);
}

bool cxp_selection_has(const CxpSelection *self, const char *name)
{
    if (self->no_reserved && name[0] == '_' && !cxp_symbol_is_mangled(name))
        return false;
    return !self->filter || (self->no_demangle ? cxp_filter_matches(self->filter, name, NULL)
                                               : cxp_filter_matches_function(self->filter, name));
}

/* A linkage name that is not mangled is only an alias, such as pread64 for pread. */
static bool has_mangled_name(const CxpRecord *record)
{
    return record->linkage && cxp_symbol_is_mangled(record->linkage);
}

static bool is_entered_by_calls(const char *symbol)
{
    return cxp_symbol_role(symbol) <= CXP_ROLE_THUNK;
}

/* Returns the candidate's number, or 0 if @symbol is not to be listed. */
static guint add_candidate(Lister *self, const char *symbol, bool has_code)
{
    const CxpFilter *filter = self->selection.filter;
    if ((filter && !cxp_filter_may_match_symbol(filter, symbol)) || !is_entered_by_calls(symbol))
        return 0;
    size_t length = cxp_symbol_stem_length(symbol);
    Candidate candidate = {.symbol = symbol[length] ? keep(self, 0, symbol, length) : symbol, .has_code = has_code};
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(self->numbers, candidate.symbol));
    if (!number) {
        number = g_array_append_val(self->candidates, candidate)->len;
        g_hash_table_insert(self->numbers, (gpointer)candidate.symbol, GUINT_TO_POINTER(number));
    }
    return number;
}

static bool add_symbols(Lister *self, GError **error)
{
    CxpBinary *binary = cxp_program_binary(self->program);
    g_autoptr(GPtrArray) symbols = cxp_symbols_containing(self->symbols, NULL);
    bool has_functions = false;
    for (guint i = 0; i < symbols->len; i++) {
        const CxpSymbol *symbol = symbols->pdata[i];
        if ((symbol->kind == CXP_SYMBOL_FUNCTION || symbol->kind == CXP_SYMBOL_IFUNC) &&
            cxp_binary_is_code(binary, symbol->addr)) {
            add_candidate(self, symbol->name, true);
            has_functions = true;
        }
    }
    if (has_functions || self->dwarf)
        return true;
    g_autofree char *advice = cxp_binary_debug_advice(binary);
    return cxp_fail(error, CXXPROBE_ERROR_ABSENT, "%s has no symbols for its functions. %s", cxp_binary_path(binary),
                    advice);
}

/* Returns each record's candidate's number. */
static guint *add_linkage_names(Lister *self, const GArray *records)
{
    guint *numbers = g_new0(guint, records->len);
    /* The linker merges strings, so most names have been seen at the same address, which is quicker to hash. */
    g_autoptr(GHashTable) by_address = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < records->len; i++) {
        const CxpRecord *record = &g_array_index(records, CxpRecord, i);
        gpointer number = NULL;
        if (record->last_body == CXP_NO_BODY || !has_mangled_name(record))
            continue;
        if (!g_hash_table_lookup_extended(by_address, record->linkage, NULL, &number)) {
            number = GUINT_TO_POINTER(add_candidate(self, record->linkage, false));
            g_hash_table_insert(by_address, (gpointer)record->linkage, number);
        }
        numbers[i] = GPOINTER_TO_UINT(number);
    }
    return numbers;
}

static bool name_candidate(void *data, size_t index, unsigned worker)
{
    const Lister *self = data;
    Candidate *candidate = &g_array_index(self->candidates, Candidate, index);
    g_autofree char *name = self->selection.no_demangle ? NULL : cxp_demangle(candidate->symbol, CXP_NAME_SHORT);
    if (cxp_selection_has(&self->selection, name ? name : candidate->symbol))
        candidate->name = name ? keep(self, worker, name, strlen(name)) : candidate->symbol;
    return true;
}

/* Sets *@entry to that of a body that can run, or to 0. */
static bool check_body(const Lister *self, const CxpRecord *record, uint32_t number, uint64_t *entry, GError **error)
{
    g_auto(CxpCode) code = {0};
    const char *why_not = NULL;
    if (!cxp_code_read(&code, self->reader, record->unit, record->bodies[number].die_offset, error) ||
        !cxp_instance_check(self->program, &code, record->bodies[number].host_offset, &why_not, error))
        return false;
    *entry = why_not ? 0 : code.entry;
    return true;
}

static bool confirm_candidate(const Lister *self, Candidate *candidate, const CxpRecord *record, GError **error)
{
    for (uint32_t at = record->last_body; candidate->name && !candidate->has_code && at != CXP_NO_BODY;
         at = record->bodies[at].previous) {
        uint64_t entry = 0;
        if (!check_body(self, record, at, &entry, error))
            return false;
        candidate->has_code = entry != 0;
    }
    return true;
}

/* Whether the function has code, and yet no symbol that lists it. */
static bool needs_own_name(const Lister *self, const CxpRecord *record, bool *needs, GError **error)
{
    for (uint32_t at = record->last_body; at != CXP_NO_BODY; at = record->bodies[at].previous) {
        bool is_inlined = record->bodies[at].die_offset != record->bodies[at].host_offset;
        uint64_t entry = 0;
        if (!(is_inlined && *needs) && !check_body(self, record, at, &entry, error))
            return false;
        g_autoptr(GPtrArray) names = entry && !is_inlined ? cxp_symbols_starting_at(self->symbols, entry) : NULL;
        if (!names || !names->len) {
            *needs |= entry != 0;
        } else if (is_entered_by_calls(((const CxpSymbol *)names->pdata[0])->name)) {
            *needs = false;
            break;
        }
    }
    return true;
}

/* GCC gives no linkage name to a function that other units cannot call, so its name comes from its scopes. */
static bool add_by_scopes(const Lister *self, const CxpRecord *record, GError **error)
{
    bool is_needed = false;
    Dwarf_Die die;
    if (!needs_own_name(self, record, &is_needed, error))
        return false;
    if (!is_needed)
        return true;
    if (!cxp_dwarf_die(self->dwarf, record->unit, record->die_offset, &die, error))
        return false;
    g_autofree char *name =
        self->selection.no_demangle ? g_strdup(record->name) : cxp_scope_qualified_name(self->dwarf, &die);
    if (cxp_selection_has(&self->selection, name)) {
        CxpListed listed = {.name = keep(self, 0, name, strlen(name)), .record = record};
        g_array_append_val(self->listing->functions, listed);
    }
    return true;
}

static bool gather(Lister *self, GError **error)
{
    bool wants_dwarf = !self->selection.only_symbols;
    if ((wants_dwarf && !cxp_program_dwarf(self->program, &self->dwarf, error)) ||
        !(self->symbols = cxp_binary_symbols(cxp_program_binary(self->program), error)) || !add_symbols(self, error))
        return false;
    const GArray *records = self->listing->records =
        wants_dwarf ? cxp_catalog_all(self->program, error) : g_array_new(false, false, sizeof(CxpRecord));
    if (!records)
        return false;
    g_autofree guint *numbers = add_linkage_names(self, records);
    cxp_workers_run_batched(self->candidates->len, name_candidate, self);
    Candidate *candidates = (Candidate *)self->candidates->data;
    for (guint i = 0; i < records->len; i++) {
        const CxpRecord *record = &g_array_index(records, CxpRecord, i);
        if ((numbers[i] && !confirm_candidate(self, &candidates[numbers[i] - 1], record, error)) ||
            (record->last_body != CXP_NO_BODY && record->name && !has_mangled_name(record) &&
             !add_by_scopes(self, record, error)))
            return false;
    }
    for (guint i = 0; i < self->candidates->len; i++) {
        CxpListed listed = {.name = candidates[i].name, .symbol = candidates[i].symbol};
        if (listed.name && candidates[i].has_code)
            g_array_append_val(self->listing->functions, listed);
    }
    return true;
}

static int compare_listed(gconstpointer left, gconstpointer right)
{
    return strcmp(((const CxpListed *)left)->name, ((const CxpListed *)right)->name);
}

CxpListing *cxp_listing_new(CxpProgram *program, const CxpSelection *selection, GError **error)
{
    g_autoptr(CxpListing) self = g_new0(CxpListing, 1);
    self->functions = g_array_new(false, false, sizeof(CxpListed));
    self->texts = g_ptr_array_new_with_free_func((GDestroyNotify)g_string_chunk_free);
    for (size_t i = 0; i < CXP_MAX_WORKERS; i++)
        g_ptr_array_add(self->texts, g_string_chunk_new(1 << 16));
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    Lister lister = {.program = program,
                     .selection = *selection,
                     .listing = self,
                     .reader = &(CxpRangeReader){0},
                     .candidates = candidates,
                     .numbers = numbers};
    if (!gather(&lister, error))
        return NULL;
    g_array_sort(self->functions, compare_listed);
    return g_steal_pointer(&self);
}

void cxp_listing_free(CxpListing *self)
{
    if (!self)
        return;
    g_array_unref(self->functions);
    g_clear_pointer(&self->records, g_array_unref);
    g_ptr_array_unref(self->texts);
    g_free(self);
}
