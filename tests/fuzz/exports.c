/* Exports (--import): their parser, and the checks against the program that they were made for. */
#include "support/support.h"
#include <stdlib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeEvents, cxxprobe_events_free)

/* What was read is written and read again without a change. */
static void check_round_trip(const CxxprobeEvents *events)
{
    g_autofree char *text = cxxprobe_events_export(events, NULL);
    g_assert(text);
    g_autoptr(CxxprobeEvents) again = cxxprobe_events_parse(text, strlen(text), NULL);
    g_assert(again);
    g_autofree char *text_again = cxxprobe_events_export(again, NULL);
    g_assert_cmpstr(text, ==, text_again);
}

/* No input may smuggle a second command, or a comment, into the kernel's list. */
static void check_definitions(const CxxprobeEvents *events)
{
    for (size_t i = 0; i < cxxprobe_events_count(events); i++) {
        const CxxprobeEvent *event = cxxprobe_events_at(events, i);
        for (size_t j = 0; j < event->site_count; j++) {
            g_autofree char *line = cxxprobe_site_definition(event, &event->sites[j], NULL);
            g_assert(!line || !strpbrk(line, "\n#"));
        }
    }
}

/* The fuzzer must not make us open whatever path it has come up with. */
static bool is_all_of_build(const CxxprobeEvents *events, const char *build_id)
{
    for (size_t i = 0; i < cxxprobe_events_count(events); i++) {
        const CxxprobeEvent *event = cxxprobe_events_at(events, i);
        for (size_t j = 0; j < event->site_count; j++)
            if (!g_str_equal(event->sites[j].file->build_id, build_id))
                return false;
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(CxxprobeEvents) events = cxxprobe_events_parse((const char *)data, size, NULL);
    if (!events)
        return 0;
    check_round_trip(events);
    check_definitions(events);
    g_autofree char *path = g_build_filename(getenv("FUZZ_SEEDS"), "exported", NULL);
    g_autoptr(CxxprobeProgram) program = fuzz_open_path(path);
    g_assert(program);
    if (is_all_of_build(events, cxxprobe_program_build_id(program)) && cxxprobe_events_bind(events, &program, 1, NULL))
        check_definitions(events);
    return 0;
}
