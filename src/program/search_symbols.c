/* What the symbols add: aliases, code without DWARF, versions and IFUNCs. */
#include "base/note.h"
#include "name/symbol.h"
#include "program/search.h"
#include <inttypes.h>

static void *answers_new(CxpProgram *program G_GNUC_UNUSED)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
}

static bool matches_or_leads_to_match(const CxpPattern *pattern, const char *symbol)
{
    g_autofree char *target = cxp_symbol_thunk_target(symbol);
    return cxp_pattern_matches_symbol(pattern, symbol) || (target && cxp_pattern_matches_symbol(pattern, target));
}

const GPtrArray *cxp_search_matching_symbols(CxpProgram *program, const CxpPattern *pattern, GError **error)
{
    GHashTable *answers = cxp_program_attachment(program, answers_new, (GDestroyNotify)g_hash_table_unref);
    GPtrArray *matching = g_hash_table_lookup(answers, cxp_pattern_text(pattern));
    if (matching)
        return matching;
    CxpBinary *binary = cxp_program_binary(program);
    CxpSymbols *symbols = cxp_binary_symbols(binary, error);
    if (!symbols)
        return NULL;
    g_autoptr(GPtrArray) candidates = cxp_symbols_containing(symbols, cxp_pattern_symbol_text(pattern));
    matching = g_ptr_array_new();
    for (guint i = 0; i < candidates->len; i++) {
        const CxpSymbol *symbol = candidates->pdata[i];
        if ((symbol->kind == CXP_SYMBOL_FUNCTION || symbol->kind == CXP_SYMBOL_IFUNC) &&
            cxp_binary_is_code(binary, symbol->addr) && matches_or_leads_to_match(pattern, symbol->name))
            g_ptr_array_add(matching, (gpointer)symbol);
    }
    g_hash_table_insert(answers, g_strdup(cxp_pattern_text(pattern)), matching);
    return matching;
}

/* NAME@VERSION reads like NAME@SOURCE, and NAME@@VERSION leaves one @ on it. */
static void settle_source_or_version(CxpSearch *self)
{
    const char *text = self->source = self->query->source;
    for (guint i = 0; text && i < self->named_symbols->len; i++) {
        const CxpSymbol *symbol = self->named_symbols->pdata[i];
        if (g_strcmp0(symbol->version, text + (text[0] == '@')) == 0) {
            self->version = symbol->version;
            self->source = NULL;
        }
    }
}

static bool is_wanted_version(const CxpSearch *self, const CxpSymbol *symbol, GHashTable *current_names)
{
    if (self->version)
        return g_strcmp0(symbol->version, self->version) == 0;
    /* An old version often forwards to the current one, so counting both would count a call twice. */
    return !symbol->is_old_version || !g_hash_table_contains(current_names, symbol->name);
}

static void rule_out(CxpSearch *self, const CxpSymbol *symbol, const char *why)
{
    if (g_hash_table_add(self->bodies, cxp_search_key(symbol->addr)))
        cxp_search_skip(self, cxp_function_of_symbol(self->program, symbol), symbol->addr, why);
}

void cxp_search_rule_out_symbols(CxpSearch *self)
{
    settle_source_or_version(self);
    const GPtrArray *named = self->named_symbols;
    g_autoptr(GHashTable) current_names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) wanted_addresses = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < named->len; i++) {
        const CxpSymbol *symbol = named->pdata[i];
        if (symbol->version && !symbol->is_old_version)
            g_hash_table_add(current_names, (gpointer)symbol->name);
    }
    for (guint i = 0; i < named->len; i++)
        if (is_wanted_version(self, named->pdata[i], current_names))
            g_hash_table_add(wanted_addresses, cxp_search_key(((const CxpSymbol *)named->pdata[i])->addr));
    for (guint i = 0; i < named->len; i++) {
        const CxpSymbol *symbol = named->pdata[i];
        if (!g_hash_table_contains(wanted_addresses, cxp_search_key(symbol->addr))) {
            rule_out(self, symbol, "it is another version of the symbol; NAME@VERSION asks for one");
        } else if (symbol->kind == CXP_SYMBOL_IFUNC) {
            rule_out(self, symbol, "it is an IFUNC's resolver, which runs only at load time");
            g_ptr_array_add(self->ifuncs, (gpointer)symbol);
        }
    }
}

/* The DWARF may know the function by another name, or not at all. */
static bool add_symbol(CxpSearch *self, const CxpSymbol *symbol, GPtrArray *list, GError **error)
{
    g_autoptr(CxpInstance) body = NULL;
    bool is_folded = false;
    if (!cxp_search_body_at(self, symbol->addr, &body, error) ||
        (body && !cxp_search_is_folded(self, symbol, body, &is_folded, error)))
        return false;
    cxp_note(cxp_program_listener(self->program), CXXPROBE_NOTE_TRACE, "Matched symbol: %s at 0x%" PRIx64, symbol->name,
             symbol->addr);
    if (is_folded)
        g_clear_pointer(&body, cxp_instance_free);
    if (body && list == self->matches->instances && cxp_symbol_role(symbol->name) < CXP_ROLE_THUNK &&
        cxp_symbol_stem_length(cxp_pattern_text(self->query->pattern)) ==
            strlen(cxp_pattern_text(self->query->pattern)) &&
        !cxp_search_add_function(self, body->function, error))
        return false;
    if (!g_hash_table_add(self->bodies, cxp_search_key(symbol->addr)))
        return true;
    if (self->source) {
        self->matches->other_source += !body;
        return true;
    }
    if (!body)
        body = cxp_instance_at(self->program, cxp_function_of_symbol(self->program, symbol), symbol->addr, symbol);
    g_ptr_array_add(list, g_steal_pointer(&body));
    return true;
}

bool cxp_search_add_by_symbol(CxpSearch *self, GError **error)
{
    const CxpPattern *pattern = self->query->pattern;
    for (guint i = 0; i < self->ifuncs->len; i++)
        if (!cxp_search_add_implementations(self, self->ifuncs->pdata[i], error))
            return false;
    for (guint i = 0; i < self->named_symbols->len; i++) {
        const CxpSymbol *symbol = self->named_symbols->pdata[i];
        CxpSymbolRole role = cxp_symbol_role(symbol->name);
        if (g_hash_table_contains(self->bodies, cxp_search_key(symbol->addr)) ||
            (role == CXP_ROLE_THUNK && !cxp_pattern_wants_thunks(pattern)))
            continue;
        bool is_typed_out = strcmp(symbol->name, cxp_pattern_text(pattern)) == 0;
        if (role == CXP_ROLE_COLD || (role == CXP_ROLE_RESOLVER && !is_typed_out)) {
            cxp_search_skip(self, cxp_function_of_symbol(self->program, symbol), symbol->addr,
                            role == CXP_ROLE_COLD ? "it is a cold part, and entering it is no call"
                                                  : "it is a resolver");
            continue;
        }
        bool is_part = role == CXP_ROLE_PART && !is_typed_out;
        if (is_part)
            cxp_search_skip(self, cxp_function_of_symbol(self->program, symbol), symbol->addr,
                            "it is a part, and the call is counted at the head");
        if (!add_symbol(self, symbol, is_part ? self->matches->parts : self->matches->instances, error))
            return false;
    }
    return true;
}
