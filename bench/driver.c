/* Puts one question to the library, as a program that embeds it would, and prints the size of the answer.
 * usage: driver resolve PROGRAM SPEC | driver functions PROGRAM [FILTER] | driver frames PROGRAM <ADDRESSES */
#include <cxxprobe.h>
#include <err.h>
#include <glib.h>
#include <stdio.h>

static size_t count_sites(CxxprobeProgram *program, const char *spec, CxxprobeError **error)
{
    CxxprobeRequest request = {.spec = spec, .programs = &program, .program_count = 1};
    CxxprobeEvents *events = cxxprobe_resolve(&request, 1, NULL, error);
    size_t count = 0;
    for (size_t i = 0; events && i < cxxprobe_events_count(events); i++)
        count += cxxprobe_events_at(events, i)->site_count;
    cxxprobe_events_free(events);
    cxxprobe_error_free(request.error);
    return count;
}

static size_t count_functions(CxxprobeProgram *program, const char *filter, CxxprobeError **error)
{
    CxxprobeFunctionOptions options = {.size = sizeof options, .filter = filter};
    CxxprobeFunctionList *list = cxxprobe_functions_list(program, &options, error);
    size_t count = list ? list->count : 0;
    cxxprobe_function_list_free(list);
    return count;
}

static size_t count_frames(CxxprobeProgram *program, const char *argument G_GNUC_UNUSED, CxxprobeError **error)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        uint64_t address = strtoull(line, NULL, 16);
        g_array_append_val(addresses, address);
    }
    size_t count = 0;
    cxxprobe_frames_prepare(program, (const uint64_t *)addresses->data, addresses->len, error);
    for (guint i = 0; i < addresses->len && !*error; i++) {
        const CxxprobeFrames *answer = cxxprobe_frames_at(program, g_array_index(addresses, uint64_t, i), error);
        count += answer ? answer->count : 0;
    }
    return count;
}

static const struct {
    const char *name;
    size_t (*count)(CxxprobeProgram *program, const char *argument, CxxprobeError **error);
} questions[] = {
    {"resolve", count_sites},
    {"functions", count_functions},
    {"frames", count_frames},
};

int main(int argc, char **argv)
{
    size_t chosen = 0;
    while (argc >= 3 && chosen < G_N_ELEMENTS(questions) && strcmp(questions[chosen].name, argv[1]) != 0)
        chosen++;
    if (argc < 3 || chosen == G_N_ELEMENTS(questions))
        errx(2, "usage: driver QUESTION PROGRAM [ARGUMENT]");

    CxxprobeError *error = NULL;
    CxxprobeProgram *program = cxxprobe_program_open(argv[2], NULL, &error);
    size_t count = program ? questions[chosen].count(program, argv[3], &error) : 0;
    if (error)
        errx(1, "%s", error->message);
    printf("%zu\n", count);
    cxxprobe_program_free(program);
    return count ? 0 : 1;
}
