/* Recordings of perf record, through to a report. */
#include "support/support.h"

#define MAX_SAMPLES 200

static void read_sample(const CxxprobeSample *sample)
{
    fuzz_read_text(sample->event->name);
    fuzz_read_text(sample->thread);
    fuzz_read_text(sample->fields);
    g_assert(sample->stack.count > 0);
    for (size_t i = 0; i < sample->stack.count; i++) {
        fuzz_read_text(sample->stack.frames[i]->function);
        fuzz_read_text(sample->stack.frames[i]->module);
        fuzz_read_text(sample->stack.frames[i]->file);
    }
}

static void read_tables(CxxprobeReport *report, const CxxprobeRecordingInfo *info)
{
    fuzz_read_text(info->host);
    fuzz_read_text(info->command_line);
    for (size_t i = 0; i < info->event_count; i++) {
        const CxxprobeReportTable *table = cxxprobe_report_table(report, info->events[i]);
        if (table->row_count)
            cxxprobe_call_graph_free(cxxprobe_report_graph(report, table->rows[0], 0));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CxxprobeRecordingOptions options = {.size = sizeof options, .kallsyms = "/dev/null"};
    CxxprobeRecording *recording = cxxprobe_recording_open(fuzz_write_input(data, size), &options, NULL);
    if (!recording)
        return 0;
    CxxprobeReport *report = cxxprobe_report_new(&(CxxprobeReportOptions){
        .size = sizeof(CxxprobeReportOptions),
        .keys = {[CXXPROBE_KEY_COMMAND] = true, [CXXPROBE_KEY_FUNCTION] = true, [CXXPROBE_KEY_SOURCE_LINE] = true},
        .with_children = true,
    });
    const CxxprobeSample *sample;
    for (unsigned count = 0; count < MAX_SAMPLES && (sample = cxxprobe_recording_next(recording)); count++) {
        read_sample(sample);
        cxxprobe_report_add(report, sample);
    }
    read_tables(report, cxxprobe_recording_info(recording));
    cxxprobe_report_free(report);
    cxxprobe_recording_free(recording);
    return 0;
}

/* Mostly in place, since records and sections are found by their sizes. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return seed % 8 && size ? fuzz_mutate_in_place(data, size, seed / 8) : LLVMFuzzerMutate(data, size, max_size);
}
