#include "probe/line_hosts.h"
#include "base/error.h"
#include "dwarf/die.h"
#include "scan/bodies.h"
#include <dwarf.h>

static int by_path(const void *a, const void *b)
{
    return strcmp(((const CxpSourceUse *)a)->path, ((const CxpSourceUse *)b)->path);
}

GArray *cxp_line_hosts_find_files(CxpProgram *program, const char *suffix, GError **error)
{
    CxpDwarf *dwarf;
    if (!cxp_program_dwarf(program, &dwarf, error))
        return NULL;
    if (!dwarf) {
        g_autofree char *advice = cxp_binary_debug_advice(cxp_program_binary(program));
        cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "Source lines need debug info, and %s has none. %s",
                      cxp_binary_path(cxp_program_binary(program)), advice);
        return NULL;
    }
    g_autoptr(GArray) uses = cxp_lines_find_source(cxp_program_lines(program), suffix, error);
    if (!uses)
        return NULL;
    if (uses->len == 0) {
        cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "The debug info names no source file whose path ends in %s.",
                      suffix);
        return NULL;
    }
    g_array_sort(uses, by_path);
    return g_steal_pointer(&uses);
}

typedef struct Visit {
    CxpProgram *program;
    const CxpLineSet *lines;
    CxpLineVisitor visit;
    void *data;
} Visit;

static bool visit_rows(const Visit *self, CxpLineTable *table, GError **error)
{
    g_autoptr(GArray) rows = cxp_line_table_rows(table, (CxpRange){0, UINT64_MAX}, error);
    if (!rows)
        return false;
    for (guint i = 0; i < rows->len; i++) {
        const CxpRow *row = &g_array_index(rows, CxpRow, i);
        if (row->line < self->lines->first || row->line > self->lines->last ||
            (row->end == row->addr && (row->ends_sequence || !row->is_stmt)))
            continue;
        if (cxp_line_set_has(self->lines, cxp_lines_file(cxp_program_lines(self->program), table, row->file),
                             row->line) &&
            !self->visit(self->data, row->line, row->addr, error))
            return false;
    }
    return true;
}

/* Where @die has code, if it has @number among the lines; else 0. The number is tested first, since that is cheap. */
static uint64_t address_if_on_line(const Visit *self, CxpDwarf *dwarf, Dwarf_Die *die, uint64_t number,
                                   CxpPosition (*position_of)(CxpLines *, Dwarf_Die *))
{
    if (number < self->lines->first || number > self->lines->last)
        return 0;
    CxpPosition position = position_of(cxp_program_lines(self->program), die);
    if (!cxp_line_set_has(self->lines, position.file, position.line))
        return 0;
    g_auto(CxpCode) code = cxp_die_code(dwarf, die);
    uint64_t addr = code.ranges->len ? g_array_index(code.ranges, CxpRange, 0).start : 0;
    return cxp_binary_is_code(cxp_program_binary(self->program), addr) ? addr : 0;
}

static bool visit_body(const Visit *self, CxpDwarf *dwarf, Dwarf_Die *die, GError **error)
{
    Dwarf_Attribute attribute;
    Dwarf_Word called = 0;
    dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &called);
    uint64_t addr = address_if_on_line(self, dwarf, die, called, cxp_lines_called_at);
    if (addr && !self->visit(self->data, (uint32_t)called, addr, error))
        return false;
    uint64_t declared = self->lines->with_heads ? cxp_die_number(dwarf, die, DW_AT_decl_line, 0) : 0;
    addr = declared ? address_if_on_line(self, dwarf, die, declared, cxp_lines_declared_at) : 0;
    return !addr || self->visit(self->data, (uint32_t)declared, addr, error);
}

/* A line that only calls an inlined function, or that has a function's name, may have no row at all. */
static bool visit_bodies(const Visit *self, CxpUnit *skeleton, GError **error)
{
    CxpDwarf *dwarf;
    CxpUnit *unit =
        cxp_program_dwarf(self->program, &dwarf, error) ? cxp_dwarf_full_unit(dwarf, skeleton, error) : NULL;
    g_autoptr(GArray) bodies = unit ? cxp_bodies_scan(unit, error) : NULL;
    for (guint i = 0; bodies && i < bodies->len; i++) {
        Dwarf_Die die;
        if (!cxp_dwarf_die(dwarf, unit, g_array_index(bodies, CxpBody, i).die_offset, &die, error) ||
            !visit_body(self, dwarf, &die, error))
            return false;
    }
    return bodies;
}

bool cxp_line_hosts_visit(CxpProgram *program, const GArray *uses, const CxpLineSet *lines, CxpLineVisitor visit,
                          void *data, GError **error)
{
    Visit self = {program, lines, visit, data};
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (guint i = 0; i < uses->len; i++)
        g_ptr_array_add(tables, g_array_index(uses, CxpSourceUse, i).table);
    if (!cxp_line_tables_index(tables, error))
        return false;
    const CxpLineTable *done = NULL;
    for (guint i = 0; i < uses->len; i++) {
        const CxpSourceUse *use = &g_array_index(uses, CxpSourceUse, i);
        if (use->path != lines->file || use->table == done)
            continue;
        done = use->table;
        if (!visit_rows(&self, use->table, error) || !visit_bodies(&self, use->unit, error))
            return false;
    }
    return true;
}

static bool add_address(void *addresses, uint32_t line G_GNUC_UNUSED, uint64_t addr, GError **error G_GNUC_UNUSED)
{
    g_array_append_val(addresses, addr);
    return true;
}

static int by_value(const void *a, const void *b)
{
    return cxp_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

GPtrArray *cxp_line_hosts_of_lines(CxpFindings *findings, const GArray *uses, const CxpLineSet *lines, GError **error)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
    if (!cxp_line_hosts_visit(findings->program, uses, lines, add_address, addresses, error))
        return NULL;
    g_array_sort(addresses, by_value);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    g_autoptr(GHashTable) entries = g_hash_table_new(g_int64_hash, g_int64_equal);
    const CxpInstance *host = NULL;
    for (guint i = 0; i < addresses->len; i++) {
        uint64_t addr = g_array_index(addresses, uint64_t, i);
        if (host && cxp_ranges_hold(host->ranges, addr))
            continue;
        if (!cxp_findings_instance_at(findings, addr, false, &host, error))
            return NULL;
        if (host && g_hash_table_add(entries, (void *)&host->entry))
            g_ptr_array_add(hosts, (void *)host);
    }
    return g_steal_pointer(&hosts);
}

static int by_function_and_host(const void *first, const void *second)
{
    const CxpInstance *a = *(CxpInstance *const *)first, *b = *(CxpInstance *const *)second;
    int order = strcmp(a->function->source_id, b->function->source_id);
    order = order ? order : cxp_compare(a->host_entry, b->host_entry);
    return order ? order : b->has_die - a->has_die;
}

static int by_definition(const void *first, const void *second)
{
    const CxpWritten *a = first, *b = second;
    int order = g_strcmp0(a->defined.file, b->defined.file);
    return order ? order : cxp_compare(a->defined.line, b->defined.line);
}

static void clear_written(void *written)
{
    g_ptr_array_unref(((CxpWritten *)written)->hosts);
}

static GArray *group_by_function(CxpProgram *program, const CxpMatches *matches)
{
    g_autoptr(GPtrArray) instances = g_ptr_array_new();
    g_ptr_array_extend(instances, matches->instances, NULL, NULL);
    g_ptr_array_extend(instances, matches->parts, NULL, NULL);
    g_ptr_array_sort(instances, by_function_and_host);

    GArray *all = g_array_new(false, true, sizeof(CxpWritten));
    g_array_set_clear_func(all, clear_written);
    const CxpInstance *last = NULL;
    for (guint i = 0; i < instances->len; i++) {
        CxpInstance *instance = instances->pdata[i];
        bool is_new = !last || strcmp(last->function->source_id, instance->function->source_id) != 0;
        if (is_new) {
            CxpWritten added = {.function = instance->function, .hosts = g_ptr_array_new()};
            g_array_append_val(all, added);
        }
        CxpWritten *written = &g_array_index(all, CxpWritten, all->len - 1);
        if (instance->has_die && !written->defined.file)
            written->defined = cxp_lines_declared_at(cxp_program_lines(program), &instance->die);
        if (is_new || last->host_entry != instance->host_entry)
            g_ptr_array_add(written->hosts, instance);
        last = instance;
    }
    g_array_sort(all, by_definition);
    return all;
}

GArray *cxp_line_hosts_of_functions(CxpProgram *program, const CxpPattern *pattern, const CxpMatches *matches,
                                    GError **error)
{
    g_autoptr(GArray) all = group_by_function(program, matches);
    for (guint i = all->len; i-- > 0;) {
        CxpPosition defined = g_array_index(all, CxpWritten, i).defined;
        if (!defined.file || !defined.line)
            g_array_remove_index(all, i);
    }
    if (all->len)
        return g_steal_pointer(&all);
    g_autofree char *advice = cxp_binary_debug_advice(cxp_program_binary(program));
    cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "Source lines need debug info, and there is none for %s. %s",
                  cxp_pattern_text(pattern), advice);
    return NULL;
}
