#include "program/find.h"

#include "base/note.h"
#include "base/sort.h"
#include "name/symbol.h"
#include "program/forwarders.h"
#include "program/scope_aliases.h"
#include "program/search.h"
#include <inttypes.h>

/* In one name, as in fs::path_type::clear. */
#define MAX_ALIASES 4

void cxp_search_skip(const CxpSearch *self, const CxpFunction *function, uint64_t addr, const char *why)
{
    cxp_note(cxp_program_listener(self->program), CXXPROBE_NOTE_TRACE, "Skipped %s at 0x%" PRIx64 ": %s",
             function->name, addr, why);
}

/* The DWARF may know a matching symbol's function, or one that was folded into it, by any name at its address
 * or at that of a jump to it. */
static bool add_keys_of_aliases(CxpProgram *program, const CxpPattern *pattern, GArray *keys, GError **error)
{
    const GPtrArray *named = cxp_search_matching_symbols(program, pattern, error);
    if (!named)
        return false;
    CxpSymbols *symbols = cxp_binary_symbols(cxp_program_binary(program), NULL);
    for (guint i = 0; i < named->len; i++) {
        uint64_t addr = ((const CxpSymbol *)named->pdata[i])->addr;
        if (i > 0 && addr == ((const CxpSymbol *)named->pdata[i - 1])->addr)
            continue;
        g_autoptr(GPtrArray) aliases = cxp_symbols_starting_at(symbols, addr);
        g_ptr_array_extend_and_steal(aliases, cxp_forwarders_to(program, addr));
        for (guint k = 0; k < aliases->len; k++) {
            uint32_t key = cxp_name_key(cxp_function_of_symbol(program, aliases->pdata[k])->name);
            g_array_append_val(keys, key);
        }
    }
    return true;
}

bool cxp_find_prepare(CxpProgram *program, const CxpPattern *const *patterns, size_t count, GError **error)
{
    CxpSymbols *symbols = cxp_binary_symbols(cxp_program_binary(program), error);
    if (!symbols)
        return false;
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(texts, (gpointer)cxp_pattern_symbol_text(patterns[i]));
    cxp_symbols_expect(symbols, texts);
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GPtrArray) without_key = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        uint32_t key = 0;
        if (cxp_pattern_key(patterns[i], &key))
            g_array_append_val(keys, key);
        else
            g_ptr_array_add(without_key, (gpointer)patterns[i]);
        if (!cxp_pattern_is_broad(patterns[i]) && !add_keys_of_aliases(program, patterns[i], keys, error))
            return false;
    }
    return cxp_catalog_prepare(program, keys, without_key, error);
}

static void drop_hidden(GPtrArray *instances, GHashTable *hidden)
{
    for (guint i = instances->len; i-- > 0;)
        if (g_hash_table_contains(hidden, ((const CxpInstance *)instances->pdata[i])->function->signature))
            g_ptr_array_remove_index_fast(instances, i);
}

static void keep_closest_matches(const CxpSearch *self)
{
    if (!cxp_pattern_may_hide(self->query->pattern))
        return;
    GPtrArray *instances = self->matches->instances;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) signatures = g_ptr_array_new();
    for (guint i = 0; i < instances->len; i++) {
        const CxpFunction *function = ((const CxpInstance *)instances->pdata[i])->function;
        if (g_hash_table_add(seen, (gpointer)function))
            g_ptr_array_add(signatures, (gpointer)function->signature);
    }
    g_autoptr(GHashTable) hidden = cxp_pattern_hidden(self->query->pattern, signatures);
    drop_hidden(instances, hidden);
    drop_hidden(self->matches->parts, hidden);
}

/* Of those at one address, the first is the one to keep: out of line, or else the outermost. */
static int compare_instances(gconstpointer left, gconstpointer right)
{
    const CxpInstance *a = *(CxpInstance *const *)left, *b = *(CxpInstance *const *)right;
    int order = cxp_compare(a->entry, b->entry);
    if (!order && a->function != b->function)
        order = strcmp(a->function->source_id, b->function->source_id);
    if (!order)
        order = cxp_compare(a->kind, b->kind);
    if (!order && a->has_die && b->has_die)
        order = cxp_compare(dwarf_dieoffset((Dwarf_Die *)&a->die), dwarf_dieoffset((Dwarf_Die *)&b->die));
    return order;
}

/* Leaves each function's address once, in order. */
static void settle(const CxpSearch *self)
{
    CxpMatches *matches = self->matches;
    g_ptr_array_sort(matches->parts, compare_instances);
    cxp_sort_pointers(matches->instances, compare_instances);
    gsize count = 0;
    g_autofree CxpInstance **all = (CxpInstance **)g_ptr_array_steal(matches->instances, &count);
    CxpInstance *last = NULL;
    for (gsize i = 0; i < count; i++) {
        g_autoptr(CxpInstance) instance = all[i];
        if (self->query->no_inlines && instance->kind == CXP_INSTANCE_INLINED) {
            cxp_search_skip(self, instance->function, instance->entry,
                            "it is inlined, and --no-inlines leaves those out");
            matches->only_inlined++;
        } else if (last && !self->query->only_counts && last->entry == instance->entry &&
                   strcmp(last->function->source_id, instance->function->source_id) == 0) {
            if (instance->kind == CXP_INSTANCE_INLINED && instance->host_die.addr == last->host_die.addr) {
                instance->same_entry = last->same_entry;
                last->same_entry = g_steal_pointer(&instance);
            } else {
                cxp_search_skip(self, instance->function, instance->entry, "that address is a site already");
            }
        } else {
            last = g_steal_pointer(&instance);
            g_ptr_array_add(matches->instances, last);
        }
    }
}

static void *flag_new(CxpProgram *program G_GNUC_UNUSED)
{
    return g_new0(bool, 1);
}

void cxp_warn_of_symbols_only(CxpProgram *program)
{
    bool *was_said = cxp_program_attachment(program, flag_new, g_free);
    if (*was_said)
        return;
    *was_said = true;
    CxpBinary *binary = cxp_program_binary(program);
    g_autofree char *advice = cxp_binary_debug_advice(binary);
    cxp_note(cxp_program_listener(program), CXXPROBE_NOTE_WARNING,
             "%s has symbols but no debug info, so inlined copies cannot be seen. %s", cxp_binary_path(binary), advice);
}

static bool run(CxpSearch *self, GError **error)
{
    if (!cxp_program_dwarf(self->program, &self->dwarf, error) ||
        !cxp_find_prepare(self->program, &self->query->pattern, 1, error))
        return false;
    self->symbols = cxp_binary_symbols(cxp_program_binary(self->program), NULL);
    self->named_symbols = cxp_search_matching_symbols(self->program, self->query->pattern, NULL);
    self->matches->missing_units = cxp_catalog_missing_units(self->program);
    cxp_search_rule_out_symbols(self);
    if ((!self->version && !cxp_search_add_by_name(self, error)) || !cxp_search_add_by_symbol(self, error) ||
        !cxp_search_add_by_other_spellings(self, error))
        return false;
    cxp_search_add_thunks(self);
    keep_closest_matches(self);
    cxp_search_drop_wrappers(self);
    if (!self->query->only_counts && !cxp_search_check_folding(self, error))
        return false;
    settle(self);
    if (!self->query->only_counts)
        cxp_search_note_copies_in_thunks(self);
    if (!self->dwarf && self->matches->instances->len && !self->query->no_inlines)
        cxp_warn_of_symbols_only(self->program);
    return true;
}

static CxpMatches *find_as_typed(CxpProgram *program, const CxpQuery *query, GError **error)
{
    g_autoptr(CxpMatches) matches = g_new0(CxpMatches, 1);
    matches->instances = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_instance_free);
    matches->parts = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_instance_free);
    g_autoptr(GPtrArray) ifuncs = g_ptr_array_new();
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) bodies = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) implementations = g_hash_table_new(NULL, NULL);
    CxpSearch search = {.program = program,
                        .query = query,
                        .ifuncs = ifuncs,
                        .matches = matches,
                        .taken = taken,
                        .bodies = bodies,
                        .hosts = hosts,
                        .implementations = implementations};
    return run(&search, error) ? g_steal_pointer(&matches) : NULL;
}

static bool is_empty(const CxpMatches *self)
{
    return !self->instances->len && !self->parts->len && !self->only_inlined && !self->other_source &&
           !self->without_code;
}

CxpMatches *cxp_find(CxpProgram *program, const CxpQuery *query, GError **error)
{
    g_autoptr(CxpMatches) matches = find_as_typed(program, query, error);
    g_autoptr(CxpPattern) pattern = NULL;
    CxpQuery again = *query;
    for (unsigned aliases = 0; matches && is_empty(matches) && aliases < MAX_ALIASES; aliases++) {
        G_GNUC_UNUSED g_autoptr(CxpPattern) previous = pattern;
        if (!cxp_scope_aliases_expand(program, again.pattern, &pattern, error))
            return NULL;
        if (!pattern)
            break;
        cxp_note(cxp_program_listener(program), CXXPROBE_NOTE_TRACE, "Trying %s", cxp_pattern_text(pattern));
        again.pattern = pattern;
        cxp_matches_free(matches);
        matches = find_as_typed(program, &again, error);
    }
    return g_steal_pointer(&matches);
}

void cxp_matches_free(CxpMatches *self)
{
    if (!self)
        return;
    for (guint i = 0; i < self->instances->len; i++)
        cxp_instance_free(cxp_instance_in(self->instances, i));
    g_free(g_ptr_array_free(self->instances, false));
    g_ptr_array_unref(self->parts);
    g_free(self);
}
