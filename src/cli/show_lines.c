/* -L */
#include "cli/commands.h"
#include <inttypes.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeExcerptList, cxxprobe_excerpt_list_free)

static json_object *line_object(const CxxprobeExcerpt *excerpt, const CxxprobeSourceLine *line)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, "line", json_object_new_uint64(line->number));
    json_object_object_add(object, "relative",
                           excerpt->function ? json_object_new_uint64(line->number - excerpt->function_line) : NULL);
    json_object_object_add(object, "probeable", json_object_new_boolean(line->has_code));
    json_object_object_add(object, "text", cli_json_string(line->text));
    return object;
}

static json_object *excerpt_object(const CxxprobeProgram *program, const CxxprobeExcerpt *excerpt)
{
    json_object *object = json_object_new_object(), *lines = json_object_new_array();
    for (size_t i = 0; i < excerpt->line_count; i++)
        json_object_array_add(lines, line_object(excerpt, &excerpt->lines[i]));
    json_object_object_add(object, "function", cli_json_string(excerpt->function));
    json_object_object_add(object, "signature", cli_json_string(excerpt->signature));
    json_object_object_add(object, "file", cli_json_string(excerpt->file));
    json_object_object_add(object, "found_at", cli_json_string(excerpt->found_at));
    json_object_object_add(object, "path", cli_json_string(cxxprobe_program_path(program)));
    json_object_object_add(object, "lines", lines);
    return object;
}

static void print_excerpt(const CxxprobeExcerpt *excerpt)
{
    putchar('<');
    if (excerpt->function) {
        cli_put_text(stdout, excerpt->function);
        putchar('@');
    }
    cli_put_text(stdout, excerpt->found_at);
    printf(":%" PRIu32 ">\n", excerpt->lines->number - excerpt->function_line);
    for (const CxxprobeSourceLine *line = excerpt->lines; line < excerpt->lines + excerpt->line_count; line++) {
        if (line->has_code)
            printf("%7" PRIu32 "  ", line->number - excerpt->function_line);
        else
            printf("%9s", "");
        cli_put_text(stdout, line->text);
        putchar('\n');
    }
}

bool cli_show_lines(CxxprobeProgram *program, const char *range, const CliShowOptions *options, CxxprobeError **error)
{
    CxxprobeSourceOptions wanted = {sizeof wanted, options->source_dir};
    g_autoptr(CxxprobeExcerptList) list = cxxprobe_source_list(program, range, &wanted, error);
    for (size_t i = 0; list && i < list->count; i++) {
        if (options->results) {
            json_object_array_add(options->results, excerpt_object(program, &list->excerpts[i]));
            continue;
        }
        if (i > 0)
            putchar('\n');
        print_excerpt(&list->excerpts[i]);
    }
    return list;
}
