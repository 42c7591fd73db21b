#include "site/line_hosts.h"
#include "base/error.h"
#include "base/workers.h"
#include "dwarf/raw.h"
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

/* An address that has code of a line, or of a function that is inlined at it. */
typedef struct Spot {
    uint64_t addr;
    uint32_t line;
    uint32_t host_offset; /* of the DIE of the function that holds it; or 0 */
} Spot;

/* One unit's part in a search. */
typedef struct Survey {
    CxpLineTable *table;
    CxpUnit *unit;
    GArray *spots;
    GError *error;
} Survey;

typedef struct Search {
    CxpProgram *program;
    CxpDwarf *dwarf;
    const CxpLineSet *lines;
    GArray *surveys;
} Search;

static void survey_clear(void *data)
{
    Survey *survey = data;
    g_array_unref(survey->spots);
    g_clear_error(&survey->error);
}

static bool may_have(const CxpLineSet *lines, uint64_t line)
{
    return line >= lines->first && line <= lines->last;
}

static bool add_rows(const Search *search, Survey *survey)
{
    g_autoptr(GArray) rows = cxp_line_table_rows(survey->table, (CxpRange){0, UINT64_MAX}, &survey->error);
    for (guint i = 0; rows && i < rows->len; i++) {
        const CxpRow *row = &g_array_index(rows, CxpRow, i);
        if (may_have(search->lines, row->line) && (row->end != row->addr || (row->is_stmt && !row->ends_sequence)) &&
            cxp_line_set_has(search->lines,
                             cxp_lines_file(cxp_program_lines(search->program), survey->table, row->file), row->line))
            g_array_append_vals(survey->spots, &(Spot){row->addr, row->line, 0}, 1);
    }
    return rows;
}

static bool add_body(const Search *search, Survey *survey, CxpRangeReader *reader, CxpDieAddress die,
                     CxpPosition position)
{
    if (!cxp_line_set_has(search->lines, position.file, position.line))
        return true;
    g_auto(CxpCode) code = {0};
    if (!cxp_code_read(&code, reader, survey->unit, die.die_offset, &survey->error))
        return false;
    Spot spot = {code.ranges->len ? g_array_index(code.ranges, CxpRange, 0).start : 0, position.line, 0};
    if (cxp_binary_is_code(cxp_program_binary(search->program), spot.addr))
        g_array_append_val(survey->spots, spot);
    return true;
}

/* A line that only calls an inlined function, or that has a function's name, may have no row at all. Its number is
 * tested first, since that is cheap. */
static bool add_bodies(const Search *search, Survey *survey, CxpRangeReader *reader, const GArray *bodies)
{
    CxpLines *lines = cxp_program_lines(search->program);
    for (guint i = 0; i < bodies->len; i++) {
        CxpDieAddress die = {survey->unit, g_array_index(bodies, CxpBody, i).die_offset};
        if (g_array_index(bodies, CxpBody, i).parent != CXP_NO_PARENT &&
            may_have(search->lines, cxp_raw_own(die, DW_AT_call_line).is.value) &&
            !add_body(search, survey, reader, die, cxp_lines_raw_called_at(lines, die)))
            return false;
        if (search->lines->with_heads && may_have(search->lines, cxp_raw_number(search->dwarf, die, DW_AT_decl_line)) &&
            !add_body(search, survey, reader, die, cxp_lines_raw_declared_at(lines, die)))
            return false;
    }
    return true;
}

static int by_address(const void *a, const void *b)
{
    return cxp_compare(((const Spot *)a)->addr, ((const Spot *)b)->addr);
}

static void claim_spots(GArray *sorted, CxpRange range, uint32_t host_offset)
{
    Spot *spots = (Spot *)sorted->data;
    guint low = 0, high = sorted->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (spots[middle].addr < range.start)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < sorted->len && spots[low].addr < range.end && !spots[low].host_offset; low++)
        spots[low].host_offset = host_offset;
}

static bool find_holders(const Search *search, Survey *survey, CxpRangeReader *reader, const GArray *bodies)
{
    g_array_sort(survey->spots, by_address);
    for (guint i = 0; i < bodies->len && survey->spots->len; i++) {
        const CxpBody *body = &g_array_index(bodies, CxpBody, i);
        if (body->parent != CXP_NO_PARENT)
            continue;
        g_auto(CxpCode) code = {0};
        if (!cxp_code_read(&code, reader, survey->unit, body->die_offset, &survey->error))
            return false;
        for (guint k = 0; k < code.ranges->len; k++)
            if (cxp_binary_is_code(cxp_program_binary(search->program), g_array_index(code.ranges, CxpRange, k).start))
                claim_spots(survey->spots, g_array_index(code.ranges, CxpRange, k), body->die_offset);
    }
    return true;
}

static bool survey_unit(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const Search *search = data;
    Survey *survey = &g_array_index(search->surveys, Survey, index);
    CxpRangeReader reader = {0};
    g_autoptr(GArray) bodies = add_rows(search, survey) ? cxp_bodies_scan(survey->unit, &survey->error) : NULL;
    return bodies && add_bodies(search, survey, &reader, bodies) && find_holders(search, survey, &reader, bodies);
}

/* A Survey for each unit in @uses that knows the file of @lines. */
static GArray *survey_units(CxpProgram *program, const GArray *uses, const CxpLineSet *lines, GError **error)
{
    g_autoptr(GArray) surveys = g_array_new(false, false, sizeof(Survey));
    g_array_set_clear_func(surveys, survey_clear);
    Search search = {program, .lines = lines, .surveys = surveys};
    if (!cxp_program_dwarf(program, &search.dwarf, error))
        return NULL;
    for (guint i = 0; i < uses->len; i++) {
        const CxpSourceUse *use = &g_array_index(uses, CxpSourceUse, i);
        if (use->path != lines->file || (i > 0 && use[-1].path == use->path && use[-1].table == use->table))
            continue;
        CxpUnit *unit = cxp_dwarf_full_unit(search.dwarf, use->unit, error);
        if (!unit)
            return NULL;
        g_array_append_vals(surveys, &(Survey){use->table, unit, g_array_new(false, false, sizeof(Spot)), NULL}, 1);
    }
    cxp_workers_run(surveys->len, survey_unit, &search);
    bool ok = true;
    for (guint i = 0; i < surveys->len; i++)
        ok = cxp_error_keep_first(ok, g_steal_pointer(&g_array_index(surveys, Survey, i).error), error);
    return ok ? g_steal_pointer(&surveys) : NULL;
}

GHashTable *cxp_line_hosts_coded_lines(CxpProgram *program, const GArray *uses, const CxpLineSet *lines, GError **error)
{
    g_autoptr(GArray) surveys = survey_units(program, uses, lines, error);
    GHashTable *coded = surveys ? g_hash_table_new(NULL, NULL) : NULL;
    for (guint i = 0; surveys && i < surveys->len; i++) {
        const GArray *spots = g_array_index(surveys, Survey, i).spots;
        for (guint k = 0; k < spots->len; k++)
            g_hash_table_add(coded, GUINT_TO_POINTER(g_array_index(spots, Spot, k).line));
    }
    return coded;
}

static bool find_host(CxpFindings *findings, CxpUnit *unit, Spot spot, const CxpInstance **host, GError **error)
{
    if (!spot.host_offset)
        return cxp_findings_instance_at(findings, spot.addr, false, host, error);
    CxpDwarf *dwarf;
    Dwarf_Die die;
    if (!cxp_program_dwarf(findings->program, &dwarf, error) ||
        !cxp_dwarf_die(dwarf, unit, spot.host_offset, &die, error))
        return false;
    *host = cxp_findings_instance_of(findings, &die, &die);
    return true;
}

GPtrArray *cxp_line_hosts_of_lines(CxpFindings *findings, const GArray *uses, const CxpLineSet *lines, GError **error)
{
    g_autoptr(GArray) surveys = survey_units(findings->program, uses, lines, error);
    if (!surveys)
        return NULL;
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    /* A linker points the DWARF of a duplicate that it dropped at the copy that it kept, which came first. */
    g_autoptr(GHashTable) entries = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < surveys->len; i++) {
        const Survey *survey = &g_array_index(surveys, Survey, i);
        const CxpInstance *host = NULL;
        for (guint k = 0; k < survey->spots->len; k++) {
            Spot spot = g_array_index(survey->spots, Spot, k);
            if (host && cxp_ranges_hold(host->ranges, spot.addr))
                continue;
            if (!find_host(findings, survey->unit, spot, &host, error))
                return NULL;
            if (host && g_hash_table_add(entries, (void *)&host->entry))
                g_ptr_array_add(hosts, (void *)host);
        }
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
        if (instance->has_die && !written->defined.file) {
            written->defined = cxp_lines_declared_at(cxp_program_lines(program), &instance->die);
            written->unit = instance->unit;
        }
        if (is_new || last->host_entry != instance->host_entry)
            g_ptr_array_add(written->hosts, instance);
        last = instance;
    }
    g_array_sort(all, by_definition);
    return all;
}

/* GCC puts the body of a coroutine into a function that has its name, but no position. Its first row has that. */
static void add_coroutine_body(CxpProgram *program, GArray *all, CxpInstance *part)
{
    CxpLineTable *table = NULL;
    CxpRow row;
    if (!part->has_die || part->function->declared.line || part->kind == CXP_INSTANCE_INLINED ||
        !cxp_host_table(program, part, &table, NULL) || !cxp_line_table_row_at(table, part->entry, &row, NULL))
        return;
    CxpPosition position = cxp_lines_position(cxp_program_lines(program), table, &row);
    for (guint i = all->len; i-- > 0;) {
        const CxpWritten *written = &g_array_index(all, CxpWritten, i);
        if (written->defined.file == position.file && written->defined.line <= position.line &&
            strcmp(written->function->name, part->function->name) == 0) {
            g_ptr_array_add(written->hosts, part);
            return;
        }
    }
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
    for (guint i = 0; i < matches->parts->len; i++)
        add_coroutine_body(program, all, matches->parts->pdata[i]);
    if (all->len)
        return g_steal_pointer(&all);
    g_autofree char *advice = cxp_binary_debug_advice(cxp_program_binary(program));
    cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "Source lines need debug info, and there is none for %s. %s",
                  cxp_pattern_text(pattern), advice);
    return NULL;
}
