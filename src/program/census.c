/* The counts come from the search that places probes, run once for the whole list. */
#include "program/census.h"

#include "name/symbol.h"
#include "program/find.h"

typedef struct Tally {
    const CxpFunction *function;
    uint32_t sites, inlined;
    uint64_t last_entry;
} Tally;

typedef struct Census {
    CxpProgram *program;
    CxpSymbols *symbols;
    GHashTable *tallies;      /* by CxpFunction */
    GHashTable *by_signature; /* a GPtrArray of those: static functions may share one */
    GArray *rows;
} Census;

static void file_under(Census *self, const char *signature, Tally *tally)
{
    GPtrArray *namesakes = g_hash_table_lookup(self->by_signature, signature);
    if (!namesakes)
        g_hash_table_insert(self->by_signature, (gpointer)signature, namesakes = g_ptr_array_new());
    g_ptr_array_add(namesakes, tally);
}

static void count(Census *self, const CxpInstance *instance)
{
    Tally *tally = g_hash_table_lookup(self->tallies, instance->function);
    if (!tally) {
        tally = g_new0(Tally, 1);
        tally->function = instance->function;
        g_hash_table_insert(self->tallies, (gpointer)instance->function, tally);
        file_under(self, instance->function->signature, tally);
    }
    if (tally->last_entry == instance->entry)
        return;
    tally->last_entry = instance->entry;
    tally->sites++;
    tally->inlined += instance->kind == CXP_INSTANCE_INLINED;
}

/* A symbol may be an alias, or spell its function's name unlike the DWARF. */
static void file_under_symbols(Census *self, const CxpInstance *body, GHashTable *described)
{
    g_autoptr(GPtrArray) symbols = cxp_symbols_starting_at(self->symbols, body->entry);
    for (guint i = 0; i < symbols->len; i++) {
        const CxpSymbol *symbol = symbols->pdata[i];
        const char *signature = cxp_function_of_symbol(self->program, symbol)->signature;
        if (cxp_symbol_role(symbol->name) != CXP_ROLE_THUNK && !g_hash_table_contains(described, signature))
            file_under(self, signature, g_hash_table_lookup(self->tallies, body->function));
    }
}

static void count_all(Census *self, const GPtrArray *instances)
{
    g_autoptr(GHashTable) described = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < instances->len; i++) {
        const CxpInstance *instance = instances->pdata[i];
        count(self, instance);
        if (instance->kind != CXP_INSTANCE_INLINED)
            g_hash_table_add(described, (gpointer)instance->function->signature);
    }
    for (guint i = 0; i < instances->len; i++)
        if (((const CxpInstance *)instances->pdata[i])->kind != CXP_INSTANCE_INLINED)
            file_under_symbols(self, instances->pdata[i], described);
}

/* An IFUNC that hides its choices has no sites, and is no reason to list nothing. */
static bool find(CxpProgram *program, const CxpPattern *pattern, CxpMatches **matches, GError **error)
{
    g_autoptr(GError) cause = NULL;
    *matches = cxp_find(program, &(CxpQuery){.pattern = pattern, .only_counts = true}, &cause);
    if (!cause || cause->code == CXXPROBE_ERROR_UNSUPPORTED)
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

/* Several IFUNCs can lead to the same code, which one search would give to only one of them. */
static GHashTable *names_of_ifuncs(const Census *self)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) symbols = cxp_symbols_containing(self->symbols, NULL);
    for (guint i = 0; i < symbols->len; i++) {
        const CxpSymbol *symbol = symbols->pdata[i];
        if (symbol->kind == CXP_SYMBOL_IFUNC)
            g_hash_table_add(names, (gpointer)symbol->name);
    }
    return names;
}

static bool count_listing(Census *self, const CxpListing *listing, GHashTable *ifuncs, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < listing->functions->len; i++) {
        const CxpListed *listed = &g_array_index(listing->functions, CxpListed, i);
        const char *name = listed->symbol ? listed->symbol : listed->record->name;
        if (!g_hash_table_contains(ifuncs, name) && cxp_symbol_role(name) != CXP_ROLE_THUNK)
            g_ptr_array_add(names, (gpointer)name);
    }
    g_autoptr(CxpPattern) pattern = cxp_pattern_new_set(names);
    g_autoptr(CxpMatches) matches = NULL;
    if (!find(self->program, pattern, &matches, error))
        return false;
    if (matches)
        count_all(self, matches->instances);
    return true;
}

static void add_row(Census *self, const char *name, const CxpFunction *named, const Tally *tally)
{
    CxxprobeFunction row = {
        name,         named->signature, named->linkage, tally->function->declared.file, tally->function->declared.line,
        tally->sites, tally->inlined};
    g_array_append_val(self->rows, row);
}

static bool add_ifunc_row(Census *self, const CxpListed *listed, GError **error)
{
    g_autoptr(CxpPattern) pattern = cxp_pattern_new(listed->symbol, error);
    g_autoptr(CxpMatches) matches = NULL;
    if (!pattern || !find(self->program, pattern, &matches, error))
        return false;
    const CxpFunction *named = cxp_function_of_name(self->program, listed->symbol);
    Tally tally = {.function = named, .sites = matches ? matches->instances->len : 0};
    for (guint i = 0; i < tally.sites; i++)
        tally.inlined += ((const CxpInstance *)matches->instances->pdata[i])->kind == CXP_INSTANCE_INLINED;
    add_row(self, listed->name, named, &tally);
    return true;
}

static void add_symbol_rows(Census *self, const CxpListed *listed)
{
    const CxpFunction *named = cxp_function_of_name(self->program, listed->symbol);
    const GPtrArray *namesakes = g_hash_table_lookup(self->by_signature, named->signature);
    if (!namesakes)
        add_row(self, listed->name, named,
                &(Tally){.function = named, .sites = cxp_symbol_role(listed->symbol) == CXP_ROLE_THUNK});
    for (guint i = 0; namesakes && i < namesakes->len; i++)
        add_row(self, listed->name, named, namesakes->pdata[i]);
}

static bool add_record_row(Census *self, const CxpListed *listed, GError **error)
{
    CxpDwarf *dwarf = NULL;
    Dwarf_Die die;
    if (!cxp_program_dwarf(self->program, &dwarf, error) ||
        !cxp_dwarf_die(dwarf, listed->record->unit, listed->record->die_offset, &die, error))
        return false;
    const CxpFunction *named = cxp_function_of_die(self->program, &die);
    const Tally *tally = g_hash_table_lookup(self->tallies, named);
    if (tally)
        add_row(self, listed->name, named, tally);
    return true;
}

static int compare_rows(gconstpointer left, gconstpointer right)
{
    const CxxprobeFunction *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(a->signature, b->signature);
    order = order ? order : g_strcmp0(a->file, b->file);
    order = order ? order : cxp_compare(a->line, b->line);
    return order ? order : cxp_compare(a->sites, b->sites);
}

static GArray *sort_and_merge(GArray *rows)
{
    g_array_sort(rows, compare_rows);
    CxxprobeFunction *all = (CxxprobeFunction *)rows->data;
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++)
        if (!kept || compare_rows(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
    return g_array_set_size(rows, kept);
}

GArray *cxp_census_take(CxpProgram *program, const CxpListing *listing, GError **error)
{
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) by_signature =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(CxxprobeFunction));
    Census self = {program, cxp_binary_symbols(cxp_program_binary(program), error), tallies, by_signature, rows};
    g_autoptr(GHashTable) ifuncs = self.symbols ? names_of_ifuncs(&self) : NULL;
    if (!ifuncs || !count_listing(&self, listing, ifuncs, error))
        return NULL;
    for (guint i = 0; i < listing->functions->len; i++) {
        const CxpListed *listed = &g_array_index(listing->functions, CxpListed, i);
        if (listed->symbol && !g_hash_table_contains(ifuncs, listed->symbol))
            add_symbol_rows(&self, listed);
        else if (!(listed->symbol ? add_ifunc_row : add_record_row)(&self, listed, error))
            return NULL;
    }
    return sort_and_merge(g_steal_pointer(&rows));
}
