#include "program/instance.h"

#include "dwarf/die.h"
#include "name/symbol.h"
#include "program/references.h"

/* What all the copies in one out-of-line body share. */
typedef struct Host {
    const char *why_not;
    uint64_t entry;
    GArray *ranges;
    bool is_clone;
    /* These are known once it has an instance. */
    const CxpFunction *function;
    Dwarf_Die die;
    CxpLineTable *table;
} Host;

typedef struct Hosts {
    GHashTable *by_die; /* by the address of its bytes */
    CxpRangeReader reader;
} Hosts;

static void host_free(gpointer data)
{
    Host *host = data;
    g_clear_pointer(&host->ranges, g_array_unref);
    g_free(host);
}

static void *hosts_new(CxpProgram *program G_GNUC_UNUSED)
{
    Hosts *self = g_new0(Hosts, 1);
    self->by_die = g_hash_table_new_full(NULL, NULL, NULL, host_free);
    return self;
}

static void hosts_free(void *data)
{
    g_hash_table_unref(((Hosts *)data)->by_die);
    g_free(data);
}

static GArray *live_ranges(const CxpBinary *binary, const CxpCode *code)
{
    GArray *ranges = code->ranges;
    for (guint i = ranges->len; i-- > 0;)
        if (!cxp_binary_is_code(binary, g_array_index(ranges, CxpRange, i).start))
            g_array_remove_index(ranges, i);
    return g_array_ref(ranges);
}

static bool are_all_clones(const GPtrArray *symbols)
{
    for (guint i = 0; i < symbols->len; i++)
        if (cxp_symbol_role(((const CxpSymbol *)symbols->pdata[i])->name) != CXP_ROLE_CLONE)
            return false;
    return symbols->len > 0;
}

static const char *examine_host(Host *host, CxpBinary *binary, const CxpCode *code)
{
    host->entry = code->entry;
    if (!code->has_entry)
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
    host->ranges = live_ranges(binary, code);
    return NULL;
}

static Host *host_of(CxpProgram *program, const CxpCode *code, uint32_t host_offset, GError **error)
{
    Hosts *hosts = cxp_program_attachment(program, hosts_new, hosts_free);
    gpointer key = (gpointer)(cxp_unit_bytes(code->unit).data + host_offset);
    Host *host = g_hash_table_lookup(hosts->by_die, key);
    if (host)
        return host;
    g_auto(CxpCode) other = {0};
    bool is_inlined = code->die_offset != host_offset;
    if (is_inlined && !cxp_code_read(&other, &hosts->reader, code->unit, host_offset, error))
        return NULL;
    host = g_new0(Host, 1);
    host->why_not = examine_host(host, cxp_program_binary(program), is_inlined ? &other : code);
    g_hash_table_insert(hosts->by_die, key, host);
    return host;
}

static const char *check_copy(const Host *host, const CxpCode *code)
{
    if (!code->has_entry)
        return "it has no address";
    if (!cxp_ranges_hold(host->ranges, code->entry))
        return code->entry ? "its entry is outside the function that holds it" : "its entry is 0";
    return NULL;
}

bool cxp_code_can_run(const CxpCode *self, const CxpCode *host_code, CxpBinary *binary)
{
    Host host = {0};
    bool can = !examine_host(&host, binary, host_code) && (self == host_code || !check_copy(&host, self));
    g_clear_pointer(&host.ranges, g_array_unref);
    return can;
}

bool cxp_instance_check(CxpProgram *program, const CxpCode *code, uint32_t host_offset, const char **why_not,
                        GError **error)
{
    const Host *host = host_of(program, code, host_offset, error);
    if (host)
        *why_not = host->why_not || code->die_offset == host_offset ? host->why_not : check_copy(host, code);
    return host;
}

CxpPosition cxp_code_called_at(const CxpCode *self, CxpLines *lines, CxpLineTable *table)
{
    const char *file = table && self->call_file != UINT64_MAX ? cxp_lines_file(lines, table, self->call_file) : NULL;
    return (CxpPosition){file, self->call_line, self->call_column};
}

CxpInstance *cxp_instance_new(CxpProgram *program, const CxpCode *code, uint32_t host_offset,
                              const CxpFunction *function, GError **error)
{
    Host *host = host_of(program, code, host_offset, error);
    CxpDwarf *dwarf = NULL;
    if (!host || (!host->function && (!cxp_program_dwarf(program, &dwarf, error) ||
                                      !cxp_dwarf_die(dwarf, code->unit, host_offset, &host->die, error))))
        return NULL;
    bool is_inlined = code->die_offset != host_offset;
    if (!function)
        function = cxp_function_of_raw(program, (CxpDieAddress){code->unit, code->die_offset});
    if (!host->function)
        host->function = is_inlined ? cxp_function_of_raw(program, (CxpDieAddress){code->unit, host_offset}) : function;
    CxpLines *lines = cxp_program_lines(program);
    if (is_inlined && !host->table)
        host->table = cxp_lines_table(lines, code->unit, NULL);
    CxpInstance *self = g_new(CxpInstance, 1);
    *self = (CxpInstance){
        .function = function,
        .kind = is_inlined       ? CXP_INSTANCE_INLINED
                : host->is_clone ? CXP_INSTANCE_CLONE
                                 : CXP_INSTANCE_BODY,
        .view = is_inlined ? code->view : CXP_NO_VIEW,
        .entry = code->entry,
        .ranges = is_inlined ? live_ranges(cxp_program_binary(program), code) : g_array_ref(host->ranges),
        .has_die = true,
        .is_marked = is_inlined && code->is_marked,
        .unit = code->unit,
        .die = cxp_die_beside(&host->die, host_offset, code->die_offset),
        .host_entry = host->entry,
        .host_ranges = g_array_ref(host->ranges),
        .host_die = host->die,
        .host = host->function,
        .called_at = is_inlined ? cxp_code_called_at(code, lines, host->table) : (CxpPosition){0},
    };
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
                          .view = CXP_NO_VIEW,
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
