/* An IFUNC's symbol is a resolver, which picks an implementation at load time. Calls go to whichever it picked. */
#include "base/error.h"
#include "base/note.h"
#include "program/references.h"
#include "program/search.h"

/* The resolver may leave the choice to helpers. */
#define MAX_HELPER_DEPTH 2

static void collect(const CxpSearch *self, uint64_t entry, unsigned depth, GArray *found)
{
    const CxpSymbol *symbol = cxp_symbols_function_holding(self->symbols, entry);
    if (!symbol || symbol->addr != entry)
        return;
    g_autoptr(CxpInstance) code = cxp_instance_at(self->program, NULL, entry, symbol);
    g_autoptr(GArray) taken = cxp_references_taken(self->program, code->ranges);
    for (guint i = 0; i < taken->len; i++) {
        /* A plain number can look like an address inside some function. */
        uint64_t addr = g_array_index(taken, uint64_t, i);
        const CxpSymbol *around = cxp_symbols_function_holding(self->symbols, addr);
        if ((!around || !around->size || around->addr == addr) && !cxp_addresses_hold(found, addr))
            g_array_append_val(found, addr);
    }
    g_autoptr(GArray) helpers = depth < MAX_HELPER_DEPTH ? cxp_references_callees(self->program, code->ranges) : NULL;
    for (guint i = 0; helpers && i < MIN(helpers->len, 16); i++)
        collect(self, g_array_index(helpers, uint64_t, i), depth + 1, found);
}

static GArray *implementations_of(const CxpSearch *self, const CxpSymbol *ifunc)
{
    GArray *found = g_array_new(false, false, sizeof(uint64_t));
    collect(self, ifunc->addr, 0, found);
    return found;
}

/* glibc's memcpy and memmove have their own resolvers, but the same implementations. */
static void warn_if_shared(const CxpSearch *self, const CxpSymbol *ifunc, const GArray *own)
{
    g_autoptr(GPtrArray) all = cxp_symbols_containing(self->symbols, NULL);
    uint64_t last = 0;
    for (guint i = 0; i < all->len; i++) {
        const CxpSymbol *other = all->pdata[i];
        if (other->kind != CXP_SYMBOL_IFUNC || other->addr == last || other->is_local ||
            g_hash_table_contains(self->bodies, cxp_search_key(other->addr)))
            continue;
        last = other->addr;
        g_autoptr(GArray) theirs = implementations_of(self, other);
        bool is_shared = false;
        for (guint k = 0; k < theirs->len; k++)
            is_shared |= cxp_addresses_hold(own, g_array_index(theirs, uint64_t, k));
        if (is_shared)
            cxp_note(cxp_program_listener(self->program), CXXPROBE_NOTE_WARNING,
                     "%s runs the same code as %s, so its calls are counted too.", other->name, ifunc->name);
    }
}

bool cxp_search_add_implementations(CxpSearch *self, const CxpSymbol *ifunc, GError **error)
{
    bool is_glob = cxp_pattern_is_glob(self->query->pattern);
    g_autoptr(GArray) found = implementations_of(self, ifunc);
    if (!found->len && is_glob)
        cxp_note(cxp_program_listener(self->program), CXXPROBE_NOTE_WARNING,
                 "%s is left out: it is an IFUNC, and its resolver does not show what it picks.", ifunc->name);
    else if (!found->len)
        return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                        "%s is an IFUNC, and its resolver does not show what it picks. Probe the implementations by "
                        "their own names; -F lists them.",
                        ifunc->name);
    bool is_new = false;
    for (guint i = 0; i < found->len; i++) {
        uint64_t entry = g_array_index(found, uint64_t, i);
        if (!g_hash_table_add(self->bodies, cxp_search_key(entry)))
            continue;
        CxpInstance *instance = NULL;
        if (!cxp_search_body_at(self, entry, &instance, error))
            return false;
        const CxpSymbol *symbol = cxp_symbols_function_holding(self->symbols, entry);
        if (!instance)
            instance = cxp_instance_at(self->program, NULL, entry, symbol && symbol->addr == entry ? symbol : NULL);
        instance->function = instance->host = cxp_function_of_symbol(self->program, ifunc);
        g_ptr_array_add(self->matches->instances, instance);
        g_hash_table_add(self->implementations, instance);
        is_new = true;
    }
    if (is_new && !is_glob)
        warn_if_shared(self, ifunc, found);
    return true;
}
