/* -V */
#include "cli/commands.h"
#include <inttypes.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeVariableList, cxxprobe_variable_list_free)

static json_object *ranges_array(const CxxprobeVariable *variable)
{
    json_object *ranges = json_object_new_array();
    for (size_t i = 0; i < variable->range_count; i++) {
        json_object *range = json_object_new_object();
        json_object_object_add(range, "start", json_object_new_int64(variable->ranges[i].start));
        json_object_object_add(range, "end", json_object_new_int64(variable->ranges[i].end));
        json_object_array_add(ranges, range);
    }
    return ranges;
}

static json_object *variable_object(const CxxprobeVariable *variable, bool with_ranges)
{
    static const char *const kinds[] = {[CXXPROBE_VARIABLE_PARAMETER] = "parameter",
                                        [CXXPROBE_VARIABLE_LOCAL] = "local",
                                        [CXXPROBE_VARIABLE_GLOBAL] = "global"};
    json_object *object = json_object_new_object();
    json_object_object_add(object, "name", cli_json_string(variable->name));
    json_object_object_add(object, "type", cli_json_string(variable->type));
    json_object_object_add(object, "kind", cli_json_string(kinds[variable->kind]));
    if (with_ranges) {
        json_object_object_add(object, "absence", cli_json_string(variable->absence));
        json_object_object_add(object, "ranges", ranges_array(variable));
    }
    return object;
}

static json_object *site_object(const CxxprobeProgram *program, const char *point, const CxxprobeVariableSite *site,
                                bool with_ranges)
{
    json_object *object = json_object_new_object(), *variables = json_object_new_array();
    for (size_t i = 0; i < site->variable_count; i++)
        json_object_array_add(variables, variable_object(&site->variables[i], with_ranges));
    json_object_object_add(object, "point", cli_json_string(point));
    json_object_object_add(object, "path", cli_json_string(cxxprobe_program_path(program)));
    json_object_object_add(object, "function", cli_json_string(site->function));
    json_object_object_add(object, "host", cli_json_string(site->host));
    json_object_object_add(object, "host_offset", json_object_new_int64(site->host_offset));
    json_object_object_add(object, "address", cli_json_hex(site->address));
    json_object_object_add(object, "variables", variables);
    return object;
}

static char *variable_line(const CxxprobeVariableSite *site, const CxxprobeVariable *variable, bool with_ranges)
{
    GString *line = g_string_new("\t\t");
    if (with_ranges)
        g_string_append(line, variable->absence                            ? "[INV]\t"
                              : variable->kind == CXXPROBE_VARIABLE_GLOBAL ? "[EXT]\t"
                                                                           : "[VAL]\t");
    g_string_append_printf(line, "%s\t%s", variable->type, variable->name);
    if (variable->range_count)
        g_string_append_printf(line, "\t@<%s+[", site->host);
    for (size_t i = 0; i < variable->range_count; i++)
        g_string_append_printf(line, "%" PRId64 "-%" PRId64 "%s", variable->ranges[i].start, variable->ranges[i].end,
                               i + 1 < variable->range_count ? "," : "]>");
    return g_string_free(line, false);
}

static int compare_lines(gconstpointer left, gconstpointer right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void print_line(const char *line)
{
    cli_put_text(stdout, line);
    putchar('\n');
}

static void print_site(const CxxprobeVariableSite *site, bool with_ranges)
{
    g_autofree char *heading = g_strdup_printf("\t@<%s%+" PRId64 ">", site->host, site->host_offset);
    print_line(heading);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < site->variable_count; i++)
        g_ptr_array_add(lines, variable_line(site, &site->variables[i], with_ranges));
    g_ptr_array_sort(lines, compare_lines);
    for (guint i = 0; i < lines->len; i++)
        print_line(lines->pdata[i]);
    if (!lines->len)
        print_line("\t\t(No matched variables)");
}

bool cli_show_variables(CxxprobeProgram *program, const char *point, const CliShowOptions *options,
                        CxxprobeError **error)
{
    CxxprobeVariableOptions wanted = {.size = sizeof wanted,
                                      .filter = options->filter,
                                      .source_dir = options->source_dir,
                                      .externs = options->externs,
                                      .ranges = options->ranges,
                                      .no_inlines = options->no_inlines};
    g_autoptr(CxxprobeVariableList) list = cxxprobe_variables_list(program, point, &wanted, error);
    if (!list)
        return false;
    if (!options->results) {
        fputs("Available variables at ", stdout);
        print_line(point);
    }
    for (size_t i = 0; i < list->count; i++) {
        if (options->results)
            json_object_array_add(options->results, site_object(program, point, &list->sites[i], options->ranges));
        else
            print_site(&list->sites[i], options->ranges);
    }
    return true;
}
