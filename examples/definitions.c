/* From a C++ name to the lines that the kernel's uprobe_events takes.
 *
 *     cc definitions.c $(pkg-config --cflags --libs cxxprobe) -o definitions
 *     ./definitions ./shop 'Cart::add price'
 */
#include <cxxprobe.h>
#include <stdio.h>
#include <stdlib.h>

static bool print_event(const CxxprobeEvent *event, CxxprobeError **error)
{
    for (size_t i = 0; i < event->site_count; i++) {
        char *line = cxxprobe_site_definition(event, &event->sites[i], error);
        if (!line)
            return false;
        puts(line);
        free(line);
    }
    return true;
}

static bool print_definitions(CxxprobeProgram *program, const char *spec, CxxprobeError **error)
{
    CxxprobeRequest request = {.spec = spec, .programs = &program, .program_count = 1};
    CxxprobeEvents *events = cxxprobe_resolve(&request, 1, NULL, error);
    bool ok = events != NULL;
    for (size_t i = 0; ok && i < cxxprobe_events_count(events); i++)
        ok = print_event(cxxprobe_events_at(events, i), error);
    cxxprobe_events_free(events);
    cxxprobe_error_free(request.error);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: definitions PROGRAM SPEC\n", stderr);
        return EXIT_FAILURE;
    }
    CxxprobeError *error = NULL;
    CxxprobeProgram *program = cxxprobe_program_open(argv[1], NULL, &error);
    bool ok = program && print_definitions(program, argv[2], &error);
    if (!ok)
        fprintf(stderr, "%s\n", error->message);
    cxxprobe_error_free(error);
    cxxprobe_program_free(program);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
