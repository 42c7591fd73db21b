/* -F */
#include "cli/commands.h"
#include <inttypes.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeFunctionList, cxxprobe_function_list_free)

static json_object *function_object(const CxxprobeProgram *program, const CxxprobeFunction *function)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, "name", cli_json_string(function->name));
    json_object_object_add(object, "signature", cli_json_string(function->signature));
    json_object_object_add(object, "linkage", cli_json_string(function->linkage));
    json_object_object_add(object, "file", cli_json_string(function->file));
    json_object_object_add(object, "line", function->line ? json_object_new_uint64(function->line) : NULL);
    json_object_object_add(object, "sites", json_object_new_uint64(function->sites));
    json_object_object_add(object, "inlined", json_object_new_uint64(function->inlined));
    json_object_object_add(object, "path", cli_json_string(cxxprobe_program_path(program)));
    return object;
}

static void print_details(const CxxprobeFunction *function, bool no_demangle)
{
    cli_put_text(stdout, no_demangle ? function->name : function->signature);
    putchar('\t');
    cli_put_text(stdout, function->file ? function->file : "??");
    printf(":%" PRIu32 "\t%" PRIu32 " site%s", function->line, function->sites, function->sites == 1 ? "" : "s");
    if (function->inlined)
        printf(", %" PRIu32 " inlined", function->inlined);
}

bool cli_show_functions(CxxprobeProgram *program, const char *filter, const CliShowOptions *options,
                        CxxprobeError **error)
{
    CxxprobeFunctionOptions wanted = {sizeof wanted, filter, options->no_demangle, options->verbose || options->results,
                                      options->no_inlines};
    g_autoptr(CxxprobeFunctionList) list = cxxprobe_functions_list(program, &wanted, error);
    for (size_t i = 0; list && i < list->count; i++) {
        const CxxprobeFunction *function = &list->functions[i];
        if (options->results) {
            json_object_array_add(options->results, function_object(program, function));
            continue;
        }
        if (options->verbose)
            print_details(function, options->no_demangle);
        else
            cli_put_text(stdout, function->name);
        putchar('\n');
    }
    return list && cxxprobe_program_check(program, error);
}
