/* Puts one question to the library, as a program that embeds it would, and prints the size of the answer.
 *
 * usage: driver -D|-a|-V|-F PROGRAM WORDS        as the command's options
 *        driver -L PROGRAM RANGE [SOURCE_FOLDER]
 *        driver -l|-d FILTER
 *        driver trace PROGRAM SPEC COMMAND...
 *        driver frames PROGRAM <ADDRESSES
 *        driver script|report RECORDING */
#include <cxxprobe.h>
#include <err.h>
#include <glib.h>
#include <stdio.h>

/* The command line after the question's name, which ends in NULL; and its first word, opened if that is a program. */
typedef struct Question {
    char *const *words;
    CxxprobeProgram *program;
} Question;

static size_t sites_of(CxxprobeEvents *events)
{
    size_t count = 0;
    for (size_t i = 0; events && i < cxxprobe_events_count(events); i++)
        count += cxxprobe_events_at(events, i)->site_count;
    cxxprobe_events_free(events);
    return count;
}

static CxxprobeEvents *resolve(const Question *asked, CxxprobeError **error)
{
    CxxprobeRequest request = {.spec = asked->words[1], .programs = &asked->program, .program_count = 1};
    CxxprobeEvents *events = cxxprobe_resolve(&request, 1, NULL, error);
    cxxprobe_error_free(request.error);
    return events;
}

static size_t count_sites(const Question *asked, CxxprobeError **error)
{
    return sites_of(resolve(asked, error));
}

static size_t count_added(const Question *asked, CxxprobeError **error)
{
    CxxprobeEvents *events = resolve(asked, error);
    if (events)
        cxxprobe_probes_add(events, NULL, error);
    return sites_of(events);
}

static size_t count_deleted(const Question *asked, CxxprobeError **error)
{
    CxxprobeEvents *chosen = NULL;
    CxxprobeSelection selection = {.size = sizeof selection, .filter = asked->words[0]};
    cxxprobe_probes_delete(&selection, NULL, &chosen, error);
    return sites_of(chosen);
}

static size_t count_traced(const Question *asked, CxxprobeError **error)
{
    CxxprobeTraceOptions options = {.size = sizeof options,
                                    .programs = (CxxprobeProgram *[]){asked->program, NULL},
                                    .specs = (const char *[]){asked->words[1], NULL},
                                    .command = asked->words + 2,
                                    .mode = CXXPROBE_TRACE_COUNT};
    CxxprobeTrace *trace = cxxprobe_trace_new(&options, error);
    bool has_run = trace && cxxprobe_trace_run(trace, &(CxxprobeHitHandler){0}, error);
    size_t count = has_run ? cxxprobe_trace_summary(trace)->traced_count : 0;
    cxxprobe_trace_free(trace);
    return count;
}

static size_t count_probes(const Question *asked, CxxprobeError **error)
{
    return sites_of(cxxprobe_probes_list(asked->words[0], NULL, error));
}

static size_t count_functions(const Question *asked, CxxprobeError **error)
{
    CxxprobeFunctionOptions options = {.size = sizeof options, .filter = asked->words[1]};
    CxxprobeFunctionList *list = cxxprobe_functions_list(asked->program, &options, error);
    size_t count = list ? list->count : 0;
    cxxprobe_function_list_free(list);
    return count;
}

static size_t count_variables(const Question *asked, CxxprobeError **error)
{
    CxxprobeVariableList *list = cxxprobe_variables_list(asked->program, asked->words[1], NULL, error);
    size_t count = 0;
    for (size_t i = 0; list && i < list->count; i++)
        count += list->sites[i].variable_count;
    cxxprobe_variable_list_free(list);
    return count;
}

static size_t count_lines(const Question *asked, CxxprobeError **error)
{
    CxxprobeSourceOptions options = {.size = sizeof options, .source_dir = asked->words[2]};
    CxxprobeExcerptList *list = cxxprobe_source_list(asked->program, asked->words[1], &options, error);
    size_t count = 0;
    for (size_t i = 0; list && i < list->count; i++)
        count += list->excerpts[i].line_count;
    cxxprobe_excerpt_list_free(list);
    return count;
}

static size_t count_frames(const Question *asked, CxxprobeError **error)
{
    CxxprobeProgram *program = asked->program;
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

static size_t count_samples(const Question *asked, CxxprobeError **error)
{
    CxxprobeRecording *recording = cxxprobe_recording_open(asked->words[0], NULL, error);
    size_t count = 0;
    while (recording && cxxprobe_recording_next(recording))
        count++;
    cxxprobe_recording_free(recording);
    return count;
}

static size_t count_rows(const Question *asked, CxxprobeError **error)
{
    CxxprobeRecording *recording = cxxprobe_recording_open(asked->words[0], NULL, error);
    if (!recording)
        return 0;
    CxxprobeReportOptions options = {
        .size = sizeof options, .keys[CXXPROBE_KEY_FUNCTION] = true, .with_children = true};
    CxxprobeReport *report = cxxprobe_report_new(&options);
    for (const CxxprobeSample *sample; (sample = cxxprobe_recording_next(recording));)
        cxxprobe_report_add(report, sample);
    const CxxprobeRecordingInfo *info = cxxprobe_recording_info(recording);
    size_t count = 0;
    for (size_t i = 0; i < info->event_count; i++)
        count += cxxprobe_report_table(report, info->events[i])->row_count;
    cxxprobe_report_free(report);
    cxxprobe_recording_free(recording);
    return count;
}

static const struct {
    const char *name;
    int least_words;
    bool opens_program;
    size_t (*count)(const Question *asked, CxxprobeError **error);
} kinds[] = {
    {"-D", 2, true, count_sites},        {"-a", 2, true, count_added},     {"-V", 2, true, count_variables},
    {"-L", 2, true, count_lines},        {"-F", 2, true, count_functions}, {"-l", 1, false, count_probes},
    {"-d", 1, false, count_deleted},     {"trace", 3, true, count_traced}, {"frames", 1, true, count_frames},
    {"script", 1, false, count_samples}, {"report", 1, false, count_rows},
};

int main(int argc, char **argv)
{
    size_t kind = 0;
    while (argc > 1 && kind < G_N_ELEMENTS(kinds) && strcmp(kinds[kind].name, argv[1]) != 0)
        kind++;
    if (kind == G_N_ELEMENTS(kinds) || argc < 2 + kinds[kind].least_words)
        errx(2, "usage: driver QUESTION WORD...; see the top of driver.c");

    CxxprobeError *error = NULL;
    Question asked = {.words = argv + 2};
    if (kinds[kind].opens_program)
        asked.program = cxxprobe_program_open(asked.words[0], NULL, &error);
    size_t count = error ? 0 : kinds[kind].count(&asked, &error);
    if (error)
        errx(1, "%s", error->message);
    printf("%zu\n", count);
    cxxprobe_program_free(asked.program);
    return count ? 0 : 1;
}
