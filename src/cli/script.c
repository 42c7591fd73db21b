/* cxxprobe script: each sample, as perf script prints it. */
#include "cli/commands.h"
#include "cli/recording.h"
#include <inttypes.h>
#include <unistd.h>

#define MAX_EVENT_WIDTH 256

typedef enum Field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_TIME = 1 << 4,
    FIELD_PERIOD = 1 << 5,
    FIELD_EVENT = 1 << 6,
    FIELD_TRACE = 1 << 7,
    FIELD_ADDR = 1 << 8,
    FIELD_IP = 1 << 9,
    FIELD_SYM = 1 << 10,
    FIELD_SYMOFF = 1 << 11,
    FIELD_DSO = 1 << 12,
    FIELD_SRCLINE = 1 << 13,
} Field;

/* In the order of their bits. */
static const char *const field_names[] = {"comm", "pid", "tid", "cpu",    "time", "period",  "event", "trace",
                                          "addr", "ip",  "sym", "symoff", "dso",  "srcline", NULL};

typedef struct Script {
    CliRecordingOptions options;
    unsigned added, removed; /* fields, against each event's defaults */
    bool nanoseconds, hides_chains;

    size_t event_width;
    GString *out;
    GHashTable *frame_lines; /* by frame: the same few come up again and again */
} Script;

enum {
    OPTION_NS = CLI_FIRST_OWN_OPTION
};

static bool parse_field(Script *self, const char *item)
{
    const char *name = item + (*item == '+' || *item == '-');
    unsigned index = 0;
    while (field_names[index] && strcmp(field_names[index], name) != 0)
        index++;
    if (!field_names[index]) {
        g_autofree char *known = g_strjoinv(", ", (char **)field_names);
        cli_message("cxxprobe: -F: no field is called '%s'. There are %s.", name, known);
        return false;
    }
    if (*item == '-') {
        self->added &= ~(1U << index);
        self->removed |= 1U << index;
    } else {
        self->added |= 1U << index;
    }
    return true;
}

/* "a,b" is those fields only; "+a,-b" changes what is there. */
static bool parse_fields(Script *self, const char *list)
{
    if (*list != '+' && *list != '-') {
        self->added = 0;
        self->removed = ~0U;
    }
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++)
        if (!parse_field(self, g_strstrip(*item)))
            return false;
    return true;
}

static bool take_option(void *data, int code, const char *value)
{
    Script *self = data;
    self->nanoseconds |= code == OPTION_NS;
    self->hides_chains |= code == 'G';
    return code != 'F' || parse_fields(self, value);
}

static const CliRecordingCommand command = {
    .name = "script",
    .usage = "Usage: cxxprobe script [OPTIONS]\n"
             "Prints each sample of a perf recording as perf script does, with its inlined frames.\n\n"
             "  -F, --fields LIST        what to print: a,b or +a,-b of comm, pid, tid, cpu, time, period, event,\n"
             "                           trace, addr, ip, sym, symoff, dso, srcline\n"
             "  -G, --hide-call-graph    print one line for each sample\n"
             "      --ns                 print times to the nanosecond\n",
    .letters = "F:G",
    .options =
        (const struct option[]){
            {"fields", required_argument, NULL, 'F'},
            {"hide-call-graph", no_argument, NULL, 'G'},
            {"ns", no_argument, NULL, OPTION_NS},
            {0},
        },
    .take_option = take_option,
};

static unsigned fields_of(const Script *self, const CxxprobeRecordedEvent *event)
{
    unsigned fields =
        FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;
    if (event->is_tracepoint)
        fields |= FIELD_TRACE | (event->has_chain && !self->hides_chains ? FIELD_IP : 0);
    else
        fields |= FIELD_PERIOD | FIELD_IP;
    unsigned unrecorded = (event->has_cpu ? 0 : FIELD_CPU) | (event->has_time ? 0 : FIELD_TIME) |
                          (event->has_data_address ? 0 : FIELD_ADDR);
    return ((fields & ~self->removed) | self->added) & ~unrecorded;
}

static void append_right_aligned(GString *out, const char *text, size_t width)
{
    for (size_t length = strlen(text); length < width; length++)
        g_string_append_c(out, ' ');
    cli_append_string(out, text);
}

static void append_column(GString *out, uint64_t number, int width, char padding, const char *after)
{
    cli_append_number(out, number, 10, width, padding);
    g_string_append(out, after);
}

static void append_thread(GString *out, const CxxprobeSample *sample, unsigned fields, bool has_chain)
{
    if (fields & FIELD_COMM) {
        append_right_aligned(out, sample->thread, has_chain ? 0 : 16);
        g_string_append_c(out, ' ');
    }
    int32_t id = fields & FIELD_PID ? sample->pid : sample->tid;
    if ((fields & FIELD_PID) && (fields & FIELD_TID))
        g_string_append_printf(out, "%5" PRId32 "/%-5" PRId32 " ", sample->pid, sample->tid);
    else if ((fields & (FIELD_PID | FIELD_TID)) && id < 0)
        g_string_append_printf(out, "%5" PRId32 " ", id);
    else if (fields & (FIELD_PID | FIELD_TID))
        append_column(out, (uint64_t)id, 5, ' ', " ");
    if (fields & FIELD_CPU)
        append_column(g_string_append_c(out, '['), sample->cpu, 3, '0', "] ");
}

static void append_event(const Script *self, const CxxprobeSample *sample, unsigned fields)
{
    GString *out = self->out;
    uint64_t fraction = sample->time % CLI_NANOSECONDS;
    if (fields & FIELD_TIME) {
        append_column(out, sample->time / CLI_NANOSECONDS, 5, ' ', ".");
        append_column(out, self->nanoseconds ? fraction : fraction / 1000, self->nanoseconds ? 9 : 6, '0', ": ");
    }
    if (fields & FIELD_PERIOD)
        append_column(out, sample->period, 10, ' ', " ");
    if (fields & FIELD_EVENT) {
        append_right_aligned(out, sample->event->name, self->event_width);
        g_string_append(out, ": ");
    }
    if ((fields & FIELD_TRACE) && sample->fields)
        cli_append_string(out, sample->fields);
    if (fields & FIELD_ADDR)
        g_string_append_printf(out, "%16" PRIx64, sample->data_address);
}

static void append_symbol(GString *out, const CxxprobeStackFrame *frame, unsigned fields)
{
    if (fields & FIELD_SYM) {
        /* stackcollapse-perf.pl and Firefox Profiler drop a frame that begins with "(", as "(anonymous namespace)"
         * does. */
        g_string_append(out, frame->function && frame->function[0] == '(' ? " ::" : " ");
        cli_append_string(out, frame->function ? frame->function : "[unknown]");
        if ((fields & FIELD_SYMOFF) && frame->function)
            g_string_append_printf(out, "+0x%" PRIx64, frame->symbol_offset);
    }
    if ((fields & FIELD_DSO) && frame->kind != CXXPROBE_CODE_INLINED) {
        g_string_append(out, " (");
        cli_append_string(out, frame->module ? frame->module : "[unknown]");
        g_string_append_c(out, ')');
    }
}

static void append_source_line(const Script *self, GString *out, const CxxprobeStackFrame *frame)
{
    const char *file = frame->file ? frame->file : "??";
    const char *slash = self->options.full_paths ? NULL : strrchr(file, '/');
    g_string_append(out, "\n  ");
    cli_append_string(out, slash ? slash + 1 : file);
    g_string_append_printf(out, ":%" PRIu32, frame->line);
}

/* Events differ in no field that a frame's line has. */
static const char *frame_line(Script *self, const CxxprobeStackFrame *frame, unsigned fields)
{
    char *known = g_hash_table_lookup(self->frame_lines, frame);
    if (known)
        return known;
    GString *line = g_string_new(NULL);
    g_string_append_printf(line, "\t%16" PRIx64, frame->address);
    append_symbol(line, frame, fields);
    if (fields & FIELD_SRCLINE)
        append_source_line(self, line, frame);
    g_string_append(line, frame->kind == CXXPROBE_CODE_INLINED ? " (inlined)\n" : "\n");
    known = g_string_free(line, false);
    g_hash_table_insert(self->frame_lines, (void *)frame, known);
    return known;
}

/* The one-line form has room for the real function only. */
static void append_place(const Script *self, const CxxprobeSample *sample, unsigned fields)
{
    size_t real = 0;
    while (real + 1 < sample->stack.count && sample->stack.frames[real]->kind == CXXPROBE_CODE_INLINED)
        real++;
    g_string_append_printf(self->out, " %16" PRIx64, sample->ip);
    append_symbol(self->out, sample->stack.frames[real], fields);
    if (fields & FIELD_SRCLINE)
        append_source_line(self, self->out, sample->stack.frames[0]);
}

static void print_sample(Script *self, const CxxprobeSample *sample)
{
    unsigned fields = fields_of(self, sample->event);
    bool has_chain = sample->event->has_chain && !self->hides_chains && (fields & FIELD_IP);
    GString *out = g_string_truncate(self->out, 0);
    append_thread(out, sample, fields, has_chain);
    append_event(self, sample, fields);
    if (has_chain) {
        g_string_append_c(out, '\n');
        for (size_t i = 0; i < sample->stack.count; i++)
            g_string_append(out, frame_line(self, sample->stack.frames[i], fields));
    } else if (fields & FIELD_IP) {
        append_place(self, sample, fields);
    }
    g_string_append_c(out, '\n');
    fwrite(out->str, 1, out->len, stdout);
}

static int run(Script *self)
{
    self->options.library.no_lines = !(self->added & FIELD_SRCLINE);
    /* Samples that scroll by are progress enough, and would be written over. */
    if (isatty(STDOUT_FILENO))
        self->options.library.listener.progress = NULL;
    g_autoptr(CxxprobeRecording) recording = cli_recording_open(&self->options);
    if (!recording)
        return CLI_EXIT_RECORDING;
    if (self->options.only_header)
        return 0;
    const CxxprobeRecordingInfo *info = cxxprobe_recording_info(recording);
    for (size_t i = 0; i < info->event_count; i++)
        self->event_width = MAX(self->event_width, strnlen(info->events[i]->name, MAX_EVENT_WIDTH));
    for (const CxxprobeSample *sample; !ferror(stdout) && (sample = cli_recording_next(&self->options, recording));)
        print_sample(self, sample);
    return 0;
}

int cli_script(int argc, char **argv)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GHashTable) frame_lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Script self = {.out = out, .frame_lines = frame_lines};
    int status = 0;
    if (cli_recording_parse(&self.options, &command, &self, argc, argv, &status))
        status = run(&self);
    cli_recording_options_clear(&self.options);
    return status;
}
