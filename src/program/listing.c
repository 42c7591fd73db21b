#include "program/listing.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/sort.h"
#include "base/workers.h"
#include "dwarf/scope.h"
#include "name/demangle.h"
#include "name/symbol.h"
#include "program/instance.h"

/* A symbol or a record. Those with the same symbol or linkage name form a chain, whose first stands for them all. */
typedef struct Candidate {
    const CxpRecord *record;       /* NULL for a symbol */
    const char *symbol;            /* without suffixes; NULL if it has none, or that is not to be listed */
    const char *name;              /* NULL unless it is listed */
    struct Candidate *next, *last; /* only the first has a @last */
    guint hash;                    /* of @symbol */
} Candidate;

typedef struct Worker {
    CxpRangeReader reader;
    CxpUnit *unit; /* of its last record */
    GError *error;
    size_t failed_at;
} Worker;

typedef struct Lister {
    CxpBinary *binary;
    CxpDwarf *dwarf;
    CxpSymbols *symbols;
    const CxpSelection *selection;
    CxpListing *listing;
    GArray *candidates;
    size_t shares; /* into how many the candidates are dealt, by their hashes */
    Worker workers[CXP_MAX_WORKERS];
} Lister;

static const char *keep(const Lister *self, unsigned worker, const char *text, size_t length)
{
    return g_string_chunk_insert_len(self->listing->texts->pdata[worker], text, (gssize)length);
}

static Candidate *candidate_at(const Lister *self, size_t index)
{
    return &g_array_index(self->candidates, Candidate, index);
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

/* Candidates */

static bool add_symbols(Lister *self, GError **error)
{
    g_autoptr(GPtrArray) symbols = cxp_symbols_unsorted(self->symbols, NULL);
    /* Backwards, .symtab comes first, whose names lie in the order of its symbols. */
    for (guint i = symbols->len; i-- > 0;) {
        const CxpSymbol *symbol = symbols->pdata[i];
        if ((symbol->kind == CXP_SYMBOL_FUNCTION || symbol->kind == CXP_SYMBOL_IFUNC) &&
            cxp_binary_is_code(self->binary, symbol->addr))
            g_array_append_vals(self->candidates, &(Candidate){.symbol = symbol->name}, 1);
    }
    if (self->candidates->len || self->dwarf)
        return true;
    g_autofree char *advice = cxp_binary_debug_advice(self->binary);
    return cxp_fail(error, CXXPROBE_ERROR_ABSENT, "%s has no symbols for its functions. %s",
                    cxp_binary_path(self->binary), advice);
}

static void add_records(Lister *self, const GArray *records)
{
    for (guint i = 0; i < records->len; i++)
        if (g_array_index(records, CxpRecord, i).last_body != CXP_NO_BODY)
            g_array_append_vals(self->candidates, &(Candidate){.record = &g_array_index(records, CxpRecord, i)}, 1);
}

/* Leaves neither a record nor a symbol to one that cannot be listed. */
static bool screen_candidate(void *data, size_t index, unsigned worker)
{
    const Lister *self = data;
    const CxpSelection *selection = self->selection;
    Candidate *candidate = candidate_at(self, index);
    const CxpRecord *record = candidate->record;
    const char *symbol = !record ? candidate->symbol : has_mangled_name(record) ? record->linkage : NULL;
    if ((record && selection->may_have && !selection->may_have(selection->data, record)) ||
        (symbol && selection->filter && !cxp_filter_may_match_symbol(selection->filter, symbol)) ||
        (symbol && !is_entered_by_calls(symbol))) {
        *candidate = (Candidate){0};
    } else if (symbol) {
        size_t length = cxp_symbol_stem_length(symbol);
        candidate->symbol = symbol[length] ? keep(self, worker, symbol, length) : symbol;
        candidate->hash = cxp_hash_bytes(symbol, length);
    }
    return true;
}

static guint hash_candidate(gconstpointer candidate)
{
    return ((const Candidate *)candidate)->hash;
}

/* The linker merges strings, so most are equal by their address. */
static gboolean have_one_symbol(gconstpointer first, gconstpointer second)
{
    const Candidate *a = first, *b = second;
    return a->symbol == b->symbol || strcmp(a->symbol, b->symbol) == 0;
}

static bool chain_share(void *data, size_t share, unsigned worker G_GNUC_UNUSED)
{
    const Lister *self = data;
    g_autoptr(GHashTable) firsts = g_hash_table_new(hash_candidate, have_one_symbol);
    for (guint i = 0; i < self->candidates->len; i++) {
        Candidate *candidate = candidate_at(self, i);
        if (!candidate->symbol || candidate->hash % self->shares != share)
            continue;
        Candidate *first = g_hash_table_lookup(firsts, candidate);
        if (first) {
            first->last->next = candidate;
            first->last = candidate;
        } else {
            candidate->last = candidate;
            g_hash_table_add(firsts, candidate);
        }
    }
    return true;
}

/* Names */

/* Sets *@entry to that of a body that can run, or to 0. */
static bool check_body(const Lister *self, Worker *worker, const CxpRecord *record, uint32_t number, uint64_t *entry)
{
    const CxpIndexBody *body = &record->bodies[number];
    g_auto(CxpCode) code = {0};
    g_auto(CxpCode) host = {0};
    if (!cxp_code_read(&code, &worker->reader, record->unit, body->die_offset, &worker->error) ||
        (body->host_offset != body->die_offset &&
         !cxp_code_read(&host, &worker->reader, record->unit, body->host_offset, &worker->error)))
        return false;
    *entry = cxp_code_can_run(&code, host.unit ? &host : &code, self->binary) ? code.entry : 0;
    return true;
}

/* False with the worker's error, too. */
static bool has_code(const Lister *self, Worker *worker, const Candidate *first)
{
    uint64_t entry = 0;
    for (const Candidate *each = first; each && each->record && !entry; each = each->next)
        for (uint32_t at = each->record->last_body; at != CXP_NO_BODY && !entry;
             at = cxp_index_body_before(each->record->bodies, at))
            if (!check_body(self, worker, each->record, at, &entry))
                return false;
    return entry || !first->record;
}

/* Whether the function has code, and yet no symbol that lists it. False with the worker's error, too. */
static bool needs_own_name(const Lister *self, Worker *worker, const CxpRecord *record)
{
    bool needs = false;
    for (uint32_t at = record->last_body; at != CXP_NO_BODY; at = cxp_index_body_before(record->bodies, at)) {
        bool is_inlined = record->bodies[at].die_offset != record->bodies[at].host_offset;
        uint64_t entry = 0;
        if (!(is_inlined && needs) && !check_body(self, worker, record, at, &entry))
            return false;
        g_autoptr(GPtrArray) names = entry && !is_inlined ? cxp_symbols_starting_at(self->symbols, entry) : NULL;
        if (!names || !names->len)
            needs |= entry != 0;
        else if (is_entered_by_calls(((const CxpSymbol *)names->pdata[0])->name))
            return false;
    }
    return needs;
}

static void name_by_symbol(Lister *self, unsigned worker, Candidate *candidate)
{
    g_autofree char *name = self->selection->no_demangle ? NULL : cxp_demangle(candidate->symbol, CXP_NAME_SHORT);
    if (cxp_selection_has(self->selection, name ? name : candidate->symbol) &&
        has_code(self, &self->workers[worker], candidate))
        candidate->name = name ? keep(self, worker, name, strlen(name)) : candidate->symbol;
}

/* GCC gives no linkage name to a function that other units cannot call, so its name comes from its scopes. */
static void name_by_scopes(Lister *self, unsigned worker, Candidate *candidate)
{
    const CxpRecord *record = candidate->record;
    if (!record->name || !needs_own_name(self, &self->workers[worker], record))
        return;
    g_autofree char *name = self->selection->no_demangle
                                ? g_strdup(record->name)
                                : cxp_scope_raw_name(self->dwarf, (CxpDieAddress){record->unit, record->die_offset});
    if (cxp_selection_has(self->selection, name))
        candidate->name = keep(self, worker, name, strlen(name));
}

static bool name_candidate(void *data, size_t index, unsigned number)
{
    Lister *self = data;
    Candidate *candidate = candidate_at(self, index);
    Worker *worker = &self->workers[number];
    /* In a mapped file, the pages of a unit that is done with need not stay. */
    if (candidate->record && worker->unit != candidate->record->unit) {
        if (worker->unit)
            cxp_unit_release(worker->unit);
        worker->unit = candidate->record->unit;
    }
    if (candidate->last)
        name_by_symbol(self, number, candidate);
    else if (!candidate->symbol && candidate->record)
        name_by_scopes(self, number, candidate);
    worker->failed_at = index;
    return !worker->error;
}

/* The error is that of the first candidate that has one, whichever thread met it. */
static bool name_candidates(Lister *self, GError **error)
{
    cxp_workers_run_batched(self->candidates->len, name_candidate, self);
    const Worker *first = NULL;
    for (const Worker *worker = self->workers; worker < self->workers + CXP_MAX_WORKERS; worker++)
        if (worker->error && (!first || worker->failed_at < first->failed_at))
            first = worker;
    if (first)
        g_propagate_error(error, g_error_copy(first->error));
    for (size_t i = 0; i < CXP_MAX_WORKERS; i++)
        g_clear_error(&self->workers[i].error);
    return !first;
}

static bool gather(Lister *self, CxpProgram *program, GError **error)
{
    bool wants_dwarf = !self->selection->only_symbols;
    if ((wants_dwarf && !cxp_program_dwarf(program, &self->dwarf, error)) ||
        !(self->symbols = cxp_binary_symbols(self->binary, error)) || !add_symbols(self, error) ||
        (wants_dwarf && !(self->listing->records = cxp_catalog_all(program, error))))
        return false;
    if (self->dwarf) {
        add_records(self, self->listing->records);
        cxp_symbols_share(self->symbols);
    }
    cxp_workers_run_batched(self->candidates->len, screen_candidate, self);
    cxp_workers_run(self->shares, chain_share, self);
    if (!name_candidates(self, error))
        return false;
    for (guint i = 0; i < self->candidates->len; i++) {
        const Candidate *candidate = candidate_at(self, i);
        CxpListed listed = {candidate->name, candidate->symbol, candidate->symbol ? NULL : candidate->record};
        if (listed.name)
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
    Lister lister = {.binary = cxp_program_binary(program),
                     .selection = selection,
                     .listing = self,
                     .candidates = candidates,
                     .shares = cxp_workers_count()};
    if (!gather(&lister, program, error))
        return NULL;
    cxp_sort_array(self->functions, compare_listed);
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
