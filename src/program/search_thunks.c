/* A thunk adjusts `this` and goes on to its target, where the call is counted. But GCC copies a short target into the
 * thunk, and writes no DWARF for that code. */
#include "name/symbol.h"
#include "program/references.h"
#include "program/search.h"
#include <dwarf.h>

static bool leads_to_any(const GArray *callees, GHashTable *entries)
{
    for (guint i = 0; i < callees->len; i++)
        if (g_hash_table_contains(entries, cxp_search_key(g_array_index(callees, uint64_t, i))))
            return true;
    return false;
}

void cxp_search_add_thunks(CxpSearch *self)
{
    GPtrArray *instances = self->matches->instances;
    g_autoptr(GHashTable) counted = NULL;
    for (guint i = 0; i < self->named_symbols->len && !self->source; i++) {
        const CxpSymbol *symbol = self->named_symbols->pdata[i];
        g_autofree char *target =
            cxp_symbol_role(symbol->name) == CXP_ROLE_THUNK ? cxp_symbol_thunk_target(symbol->name) : NULL;
        if (!target || !g_hash_table_add(self->bodies, cxp_search_key(symbol->addr)))
            continue;
        if (!counted) {
            counted = g_hash_table_new(NULL, NULL);
            for (guint k = 0; k < self->named_symbols->len; k++) {
                const CxpSymbol *other = self->named_symbols->pdata[k];
                if (cxp_symbol_role(other->name) <= CXP_ROLE_THUNK)
                    g_hash_table_add(counted, cxp_search_key(other->addr));
            }
        }
        const CxpFunction *function = cxp_function_of_name(self->program, target);
        g_autoptr(CxpInstance) thunk = cxp_instance_at(self->program, function, symbol->addr, symbol);
        g_autoptr(GArray) callees = cxp_references_callees(self->program, thunk->ranges);
        if (!symbol->size || g_hash_table_contains(self->hosts, cxp_search_key(symbol->addr)) ||
            leads_to_any(callees, counted) || !cxp_pattern_matches_symbol(self->query->pattern, target)) {
            cxp_search_skip(self, function, symbol->addr, "it is a thunk, and the call is counted at its target");
            continue;
        }
        thunk->kind = CXP_INSTANCE_CLONE;
        g_ptr_array_add(instances, g_steal_pointer(&thunk));
    }
}

/* For the mangled name of each function that has thunks, their symbols. */
static void *thunks_new(CxpProgram *program)
{
    static const char *const prefixes[] = {"_ZTh", "_ZTv", "_ZTc"};
    GHashTable *by_target = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    CxpSymbols *symbols = cxp_binary_symbols(cxp_program_binary(program), NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        g_autoptr(GPtrArray) thunks = cxp_symbols_containing(symbols, prefixes[i]);
        for (guint k = 0; k < thunks->len; k++) {
            const CxpSymbol *thunk = thunks->pdata[k];
            g_autofree char *target =
                cxp_symbol_role(thunk->name) == CXP_ROLE_THUNK ? cxp_symbol_thunk_target(thunk->name) : NULL;
            if (target && !g_hash_table_contains(by_target, target))
                g_hash_table_insert(by_target, g_strdup(target), g_ptr_array_new());
            if (target)
                g_ptr_array_add(g_hash_table_lookup(by_target, target), (gpointer)thunk);
        }
    }
    return by_target;
}

/* Whether a thunk that is no site, and that the DWARF does not describe, has its own copy of the code at @entry. */
static bool is_copied_into_thunk(const CxpSearch *self, uint64_t entry, GHashTable *sites)
{
    GHashTable *by_target = cxp_program_attachment(self->program, thunks_new, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GPtrArray) names = cxp_symbols_starting_at(self->symbols, entry);
    for (guint i = 0; i < names->len; i++) {
        const GPtrArray *thunks = g_hash_table_lookup(by_target, ((const CxpSymbol *)names->pdata[i])->name);
        for (guint k = 0; thunks && k < thunks->len; k++) {
            const CxpSymbol *symbol = thunks->pdata[k];
            if (!symbol->size || g_hash_table_contains(sites, cxp_search_key(symbol->addr)))
                continue;
            g_autoptr(CxpInstance) thunk = cxp_instance_at(self->program, NULL, symbol->addr, symbol);
            g_autoptr(GArray) callees = cxp_references_callees(self->program, thunk->ranges);
            if (!cxp_addresses_hold(callees, entry))
                return true;
        }
    }
    return false;
}

void cxp_search_note_copies_in_thunks(CxpSearch *self)
{
    GPtrArray *instances = self->matches->instances;
    g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < instances->len; i++)
        g_hash_table_add(sites, cxp_search_key(cxp_instance_in(instances, i)->host_entry));
    uint64_t host_entry = 0;
    bool is_copied = false;
    for (guint i = 0; i < instances->len; i++) {
        CxpInstance *copy = cxp_instance_in(instances, i);
        if (copy->kind != CXP_INSTANCE_INLINED)
            continue;
        if (copy->host_entry != host_entry)
            is_copied = cxp_raw_number(self->dwarf, cxp_instance_host(copy), DW_AT_virtuality) &&
                        is_copied_into_thunk(self, copy->host_entry, sites);
        host_entry = copy->host_entry;
        if (is_copied)
            copy->caveat = "a thunk has a copy of that function which the debug info leaves out, so calls that come "
                           "through it are missed";
    }
}
