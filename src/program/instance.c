#include "program/instance.h"

#include "dwarf/die.h"
#include "name/symbol.h"
#include "program/references.h"
#include <dwarf.h>

/* What all the copies in one out-of-line body share. */
typedef struct Host {
    const char *why_not;
    uint64_t entry;
    GArray *ranges;
    bool is_clone;
} Host;

static void host_free(gpointer data)
{
    Host *host = data;
    g_clear_pointer(&host->ranges, g_array_unref);
    g_free(host);
}

static void *hosts_new(CxpProgram *program G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, host_free);
}

static GArray *live_ranges(const CxpBinary *binary, Dwarf_Die *die)
{
    GArray *ranges = cxp_die_ranges(die);
    for (guint i = ranges->len; i-- > 0;)
        if (!cxp_binary_is_code(binary, g_array_index(ranges, CxpRange, i).start))
            g_array_remove_index(ranges, i);
    return ranges;
}

static bool are_all_clones(const GPtrArray *symbols)
{
    for (guint i = 0; i < symbols->len; i++)
        if (cxp_symbol_role(((const CxpSymbol *)symbols->pdata[i])->name) != CXP_ROLE_CLONE)
            return false;
    return symbols->len > 0;
}

static const char *examine_host(Host *host, CxpBinary *binary, Dwarf_Die *die)
{
    if (!cxp_die_entry(die, &host->entry))
        return "it has no address";
    if (!cxp_binary_is_code(binary, host->entry))
        return host->entry ? "its entry is outside the code: the linker dropped it"
                           : "its entry is 0: the linker dropped it";
    CxpSymbols *symbols = cxp_binary_symbols(binary, NULL);
    g_autoptr(GPtrArray) names = symbols ? cxp_symbols_starting_at(symbols, host->entry) : g_ptr_array_new();
    /* gold leaves a dropped function at 0 plus its offset in its section, which may be in the middle of a live one. */
    const CxpSymbol *around = symbols && !names->len ? cxp_symbols_function_holding(symbols, host->entry) : NULL;
    if (around && around->size)
        return "its entry is inside another function: the linker dropped it";
    host->is_clone = are_all_clones(names);
    host->ranges = live_ranges(binary, die);
    return NULL;
}

static const Host *host_of(CxpProgram *program, Dwarf_Die *die)
{
    GHashTable *hosts = cxp_program_attachment(program, hosts_new, (GDestroyNotify)g_hash_table_unref);
    Host *host = g_hash_table_lookup(hosts, die->addr);
    if (!host) {
        host = g_new0(Host, 1);
        host->why_not = examine_host(host, cxp_program_binary(program), die);
        g_hash_table_insert(hosts, die->addr, host);
    }
    return host;
}

const char *cxp_instance_check(CxpProgram *program, Dwarf_Die *die, Dwarf_Die *host_die, uint64_t *entry)
{
    const Host *host = host_of(program, host_die);
    *entry = host->entry;
    if (host->why_not || die->addr == host_die->addr)
        return host->why_not;
    if (!cxp_die_entry(die, entry))
        return "it has no address";
    if (!cxp_ranges_hold(host->ranges, *entry))
        return *entry ? "its entry is outside the function that holds it" : "its entry is 0";
    return NULL;
}

CxpInstance *cxp_instance_of_die(CxpProgram *program, Dwarf_Die *die, Dwarf_Die *host_die, const char **why_not)
{
    uint64_t entry = 0;
    *why_not = cxp_instance_check(program, die, host_die, &entry);
    if (*why_not)
        return NULL;
    const Host *host = host_of(program, host_die);
    bool is_inlined = die->addr != host_die->addr;
    CxpInstance *self = g_new(CxpInstance, 1);
    *self = (CxpInstance){
        .function = cxp_function_of_die(program, die),
        .kind = is_inlined       ? CXP_INSTANCE_INLINED
                : host->is_clone ? CXP_INSTANCE_CLONE
                                 : CXP_INSTANCE_BODY,
        .entry = entry,
        .ranges = is_inlined ? live_ranges(cxp_program_binary(program), die) : g_array_ref(host->ranges),
        .has_die = true,
        .die = *die,
        .host_entry = host->entry,
        .host_ranges = g_array_ref(host->ranges),
        .host_die = *host_die,
        .host = cxp_function_of_die(program, host_die),
    };
    if (is_inlined)
        self->called_at = cxp_lines_called_at(cxp_program_lines(program), die);
    return self;
}

/* GCC's cold parts, as a GPtrArray of symbols for each name without ".cold". */
static void *cold_parts_new(CxpProgram *program)
{
    GHashTable *parts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) symbols =
        cxp_symbols_containing(cxp_binary_symbols(cxp_program_binary(program), NULL), ".cold");
    for (guint i = 0; i < symbols->len; i++) {
        const CxpSymbol *symbol = symbols->pdata[i];
        g_autofree char *owner = g_strndup(symbol->name, (size_t)(strstr(symbol->name, ".cold") - symbol->name));
        if (!g_hash_table_contains(parts, owner))
            g_hash_table_insert(parts, g_strdup(owner), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(parts, owner), (gpointer)symbol);
    }
    return parts;
}

static bool any_inside(const GArray *addresses, CxpRange range)
{
    for (guint i = 0; i < addresses->len; i++)
        if (cxp_range_holds(range, g_array_index(addresses, uint64_t, i)))
            return true;
    return false;
}

static void add_cold_parts(CxpProgram *program, const CxpSymbol *owner, GArray *ranges)
{
    GHashTable *all = cxp_program_attachment(program, cold_parts_new, (GDestroyNotify)g_hash_table_unref);
    const GPtrArray *parts = g_hash_table_lookup(all, owner->name);
    /* Static functions may share a name, and Clang numbers what it outlines and then calls. */
    g_autoptr(GArray) targets = parts && parts->len > 1 ? cxp_references_callees(program, ranges) : NULL;
    for (guint i = 0; parts && i < parts->len; i++) {
        const CxpSymbol *part = parts->pdata[i];
        CxpRange range = {part->addr, part->addr + part->size};
        if (g_str_has_suffix(part->name, ".cold") && part->size && (!targets || any_inside(targets, range)))
            g_array_append_val(ranges, range);
    }
}

CxpInstance *cxp_instance_at(CxpProgram *program, const CxpFunction *function, uint64_t entry, const CxpSymbol *symbol)
{
    GArray *ranges = g_array_new(false, false, sizeof(CxpRange));
    bool is_clone = symbol && cxp_symbol_role(symbol->name) == CXP_ROLE_CLONE;
    if (symbol && symbol->size) {
        CxpRange range = {entry, entry + symbol->size};
        g_array_append_val(ranges, range);
        g_autoptr(GPtrArray) names =
            cxp_symbols_starting_at(cxp_binary_symbols(cxp_program_binary(program), NULL), entry);
        for (guint i = 0; i < names->len && ranges->len == 1; i++)
            add_cold_parts(program, names->pdata[i], ranges);
    }
    CxpInstance *self = g_new(CxpInstance, 1);
    *self = (CxpInstance){.function = function,
                          .kind = is_clone ? CXP_INSTANCE_CLONE : CXP_INSTANCE_BODY,
                          .entry = entry,
                          .ranges = ranges,
                          .host_entry = entry,
                          .host_ranges = g_array_ref(ranges),
                          .host = function};
    return self;
}

void cxp_instance_free(CxpInstance *self)
{
    while (self) {
        g_autofree CxpInstance *instance = self;
        self = instance->same_entry;
        g_array_unref(instance->ranges);
        g_array_unref(instance->host_ranges);
    }
}
