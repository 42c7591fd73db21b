/* Prints the files that a command will load, for the tests to compare with what the dynamic linker does.
 * usage: targets COMMAND */
#include "cxxprobe.h"
#include <stdio.h>

static void print_note(void *data, CxxprobeNoteLevel level, const char *text)
{
    (void)level;
    fprintf(data, "%s\n", text);
}

int main(int argc, char **argv)
{
    CxxprobeTargetQuery query = {.size = sizeof query,
                                 .listener = {.note = print_note, .data = stderr},
                                 .name = argc > 1 ? argv[1] : NULL,
                                 .with_libraries = true};
    CxxprobeError *error = NULL;
    CxxprobeTargets *targets = cxxprobe_targets_find(&query, &error);
    if (!targets) {
        fprintf(stderr, "%s\n", error->message);
        cxxprobe_error_free(error);
        return 1;
    }
    for (size_t i = 0; i < targets->count; i++)
        puts(targets->items[i].path);
    cxxprobe_targets_free(targets);
    return 0;
}
