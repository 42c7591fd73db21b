/* Probe files (--from), down to their specs. */
#include "cli/probe_file.h"
#include "support/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GArray) lines = cli_probe_file_parse((const char *)data, size);
    size_t last_number = 0;
    for (guint i = 0; i < lines->len; i++) {
        const CliProbeLine *line = &g_array_index(lines, CliProbeLine, i);
        g_assert(line->number > last_number && *line->text && !strpbrk(line->text, "\r\n"));
        last_number = line->number;
        if (line->kind != CLI_LINE_SPEC)
            continue;
        CxxprobeRequest request = {.spec = line->text};
        cxxprobe_events_free(cxxprobe_resolve(&request, 1, NULL, NULL));
        cxxprobe_error_free(request.error);
    }
    return 0;
}
