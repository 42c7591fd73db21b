#include "program/listing.h"

#include "base/error.h"
#include "base/workers.h"
#include "dwarf/scope.h"
#include "name/demangle.h"
#include "name/qualified.h"
#include "name/symbol.h"
#include "program/catalog.h"
#include "program/instance.h"

#define BATCH_SIZE 1024

typedef struct Candidate {
    CxpListed listed; /* .name stays NULL if the filter rejects it */
    bool has_code;
} Candidate;

typedef struct Lister {
    CxpProgram *program;
    CxpDwarf *dwarf;
    const CxpFilter *filter;
    bool no_demangle;
    GArray *candidates;
    GHashTable *numbers; /* for each identity, its candidate's index plus 1 */
    GStringChunk *texts[CXP_MAX_WORKERS];
} Lister;

static const char *keep(Lister *self, unsigned worker, const char *text, size_t length)
{
    if (!self->texts[worker])
        self->texts[worker] = g_string_chunk_new(1 << 16);
    return g_string_chunk_insert_len(self->texts[worker], text, (gssize)length);
}

static bool is_wanted(const Lister *self, const char *name)
{
    if (!self->filter)
        return name[0] != '_' || (self->no_demangle && cxp_symbol_is_mangled(name));
    g_autofree char *last_part = self->no_demangle ? NULL : cxp_name_last_part(name);
    return cxp_filter_matches(self->filter, name, last_part);
}

static Candidate *find_candidate(const Lister *self, const char *identity)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(self->numbers, identity));
    return number ? &g_array_index(self->candidates, Candidate, number - 1) : NULL;
}

static void add_candidate(Lister *self, const char *identity, bool has_code)
{
    if ((self->filter && !cxp_filter_may_match_symbol(self->filter, identity)) || find_candidate(self, identity))
        return;
    Candidate candidate = {.listed.identity = identity, .has_code = has_code};
    g_array_append_val(self->candidates, candidate);
    g_hash_table_insert(self->numbers, (gpointer)identity, GUINT_TO_POINTER(self->candidates->len));
}

static bool add_symbols(Lister *self, GError **error)
{
    CxpBinary *binary = cxp_program_binary(self->program);
    CxpSymbols *table = cxp_binary_symbols(binary, error);
    if (!table)
        return false;
    g_autoptr(GPtrArray) symbols = cxp_symbols_containing(table, NULL);
    bool has_functions = self->dwarf;
    for (guint i = 0; i < symbols->len; i++) {
        const CxpSymbol *symbol = symbols->pdata[i];
        if ((symbol->kind != CXP_SYMBOL_FUNCTION && symbol->kind != CXP_SYMBOL_IFUNC) ||
            !cxp_binary_is_code(binary, symbol->addr) || cxp_symbol_role(symbol->name) > CXP_ROLE_THUNK)
            continue;
        size_t length = cxp_symbol_stem_length(symbol->name);
        add_candidate(self, symbol->name[length] ? keep(self, 0, symbol->name, length) : symbol->name, true);
        has_functions = true;
    }
    if (has_functions)
        return true;
    g_autofree char *advice = cxp_binary_debug_advice(binary);
    return cxp_fail(error, CXXPROBE_ERROR_ABSENT, "%s has no symbols for its functions, and no debug info. %s",
                    cxp_binary_path(binary), advice);
}

static bool name_batch(void *data, size_t batch, unsigned worker)
{
    Lister *self = data;
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = batch * BATCH_SIZE; i < MIN((batch + 1) * BATCH_SIZE, self->candidates->len); i++) {
        CxpListed *listed = &g_array_index(self->candidates, Candidate, i).listed;
        bool is_demangled =
            !self->no_demangle && cxp_demangle_append(g_string_truncate(name, 0), listed->identity, CXP_NAME_SHORT);
        if (is_wanted(self, is_demangled ? name->str : listed->identity))
            listed->name = is_demangled ? keep(self, worker, name->str, name->len) : listed->identity;
    }
    return true;
}

static bool check_code(const Lister *self, const CxpRecord *record, bool *has_code, GError **error)
{
    for (uint32_t at = record->last_body; at != CXP_NO_BODY && !*has_code; at = record->bodies[at].previous) {
        Dwarf_Die die, host;
        if (!cxp_dwarf_die(self->dwarf, record->unit, record->bodies[at].die_offset, &die, error) ||
            !cxp_dwarf_die(self->dwarf, record->unit, record->bodies[at].host_offset, &host, error))
            return false;
        const char *why_not = NULL;
        g_autoptr(CxpInstance) instance = cxp_instance_of_die(self->program, &die, &host, &why_not);
        *has_code = instance;
    }
    return true;
}

/* GCC gives no linkage name to a function that other units cannot call, so its name comes from its scopes. */
static bool add_by_scopes(Lister *self, const CxpRecord *record, GError **error)
{
    Dwarf_Die die;
    if (!cxp_dwarf_die(self->dwarf, record->unit, record->die_offset, &die, error))
        return false;
    g_autofree char *name = self->no_demangle ? g_strdup(record->name) : cxp_scope_qualified_name(self->dwarf, &die);
    if (!is_wanted(self, name))
        return true;
    Candidate candidate = {0};
    if (!check_code(self, record, &candidate.has_code, error))
        return false;
    candidate.listed =
        (CxpListed){keep(self, 0, name, strlen(name)), cxp_function_of_die(self->program, &die)->signature};
    g_array_append_val(self->candidates, candidate);
    return true;
}

static bool confirm_record(Lister *self, const CxpRecord *record, GError **error)
{
    if (!record->linkage)
        return !record->name || add_by_scopes(self, record, error);
    Candidate *candidate = find_candidate(self, record->linkage);
    return !candidate || !candidate->listed.name || check_code(self, record, &candidate->has_code, error);
}

static bool gather(Lister *self, GError **error)
{
    if (!cxp_program_dwarf(self->program, &self->dwarf, error) || !add_symbols(self, error))
        return false;
    g_autoptr(GArray) records = cxp_catalog_all(self->program, error);
    if (!records)
        return false;
    const CxpRecord *all = (const CxpRecord *)records->data;
    for (guint i = 0; i < records->len; i++)
        if (all[i].last_body != CXP_NO_BODY && all[i].linkage)
            add_candidate(self, all[i].linkage, false);
    cxp_workers_run((self->candidates->len + BATCH_SIZE - 1) / BATCH_SIZE, name_batch, self);
    for (guint i = 0; i < records->len; i++)
        if (all[i].last_body != CXP_NO_BODY && !confirm_record(self, &all[i], error))
            return false;
    return true;
}

static int compare_listed(gconstpointer left, gconstpointer right)
{
    const CxpListed *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->identity, b->identity);
}

static GArray *sorted_functions(const GArray *candidates)
{
    GArray *functions = g_array_new(false, false, sizeof(CxpListed));
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        if (candidate->has_code && candidate->listed.name)
            g_array_append_val(functions, candidate->listed);
    }
    g_array_sort(functions, compare_listed);
    CxpListed *all = (CxpListed *)functions->data;
    guint kept = 0;
    for (guint i = 0; i < functions->len; i++)
        if (!kept || compare_listed(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
    return g_array_set_size(functions, kept);
}

CxpListing *cxp_listing_new(CxpProgram *program, const CxpFilter *filter, bool no_demangle, GError **error)
{
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    Lister lister = {
        .program = program, .filter = filter, .no_demangle = no_demangle, .candidates = candidates, .numbers = numbers};
    bool succeeded = gather(&lister, error);
    g_autoptr(CxpListing) self = g_new0(CxpListing, 1);
    self->functions = sorted_functions(candidates);
    self->texts = g_ptr_array_new_with_free_func((GDestroyNotify)g_string_chunk_free);
    for (size_t i = 0; i < CXP_MAX_WORKERS; i++)
        if (lister.texts[i])
            g_ptr_array_add(self->texts, lister.texts[i]);
    return succeeded ? g_steal_pointer(&self) : NULL;
}

void cxp_listing_free(CxpListing *self)
{
    if (!self)
        return;
    g_array_unref(self->functions);
    g_ptr_array_unref(self->texts);
    g_free(self);
}
