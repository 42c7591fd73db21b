/* cxxprobe report: samples added up, as perf's text report, as folded stacks or as a flame graph. */
#include "cli/call_nodes.h"
#include "cli/commands.h"
#include "cli/flamegraph.h"
#include "cli/recording.h"
#include "cli/report_table.h"
#include <inttypes.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeReport, cxxprobe_report_free)

/* What was not chosen depends on the rest, and on the recording. */
typedef enum Choice {
    NOT_CHOSEN,
    CHOSEN_NO,
    CHOSEN_YES,
} Choice;

typedef struct Report {
    CliRecordingOptions options;
    CliTableStyle style;
    Choice with_children, callees_first;
    bool branches_by_line, prints_folded;
    const char *flamegraph, *title;
} Report;

enum {
    OPTION_STDIO = CLI_FIRST_OWN_OPTION,
    OPTION_CHILDREN,
    OPTION_NO_CHILDREN,
    OPTION_SHOW_PERIOD,
    OPTION_PERCENT_LIMIT,
    OPTION_FOLDED,
    OPTION_FLAMEGRAPH,
    OPTION_TITLE,
};

/* -1 if @words, which end in NULL, do not have it. */
static int index_of(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (strcmp(words[i], word) == 0)
            return i;
    return -1;
}

static bool add_key(CliTableStyle *style, const char *name)
{
    static const struct {
        const char *name;
        CxxprobeReportKey key;
    } keys[] = {
        {"comm", CXXPROBE_KEY_COMMAND},    {"pid", CXXPROBE_KEY_THREAD},          {"tid", CXXPROBE_KEY_THREAD},
        {"cpu", CXXPROBE_KEY_CPU},         {"dso", CXXPROBE_KEY_MODULE},          {"sym", CXXPROBE_KEY_FUNCTION},
        {"symbol", CXXPROBE_KEY_FUNCTION}, {"srcline", CXXPROBE_KEY_SOURCE_LINE}, {"srcfile", CXXPROBE_KEY_SOURCE_FILE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (strcmp(keys[i].name, name) != 0)
            continue;
        if (!cli_table_has_key(style, keys[i].key))
            style->keys[style->key_count++] = keys[i].key;
        return true;
    }
    /* Rows are always in that order, and perf takes it as a key. */
    if (strcmp(name, "overhead") == 0)
        return true;
    cli_message("cxxprobe: --sort: no key is called '%s'. There are comm, pid, cpu, dso, sym, srcline, srcfile.", name);
    return false;
}

/* "+KEY" adds to the default. */
static bool parse_keys(CliTableStyle *style, const char *list)
{
    if (*list != '+')
        style->key_count = 0;
    g_auto(GStrv) names = g_strsplit(list + (*list == '+'), ",", -1);
    for (char **name = names; *name; name++)
        if (!add_key(style, g_strstrip(*name)))
            return false;
    if (style->key_count == 0)
        cli_message("cxxprobe: --sort needs a key, such as sym.");
    return style->key_count > 0;
}

static bool parse_percent(const char *text, double *percent)
{
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    bool is_valid = end > text && (!*end || strcmp(end, "%") == 0) && value >= 0 && value <= 100;
    if (is_valid)
        *percent = value;
    return is_valid;
}

static bool parse_graph_word(Report *self, const char *word)
{
    /* In the order of their enums. */
    static const char *const types[] = {"graph", "fractal", "flat", "folded", "none", NULL};
    static const char *const values[] = {"percent", "period", "count", NULL};
    static const char *const orders[] = {"caller", "callee", NULL};
    static const char *const keys[] = {"function", "address", "srcline", NULL};
    if (index_of(types, word) >= 0)
        self->style.graph.type = (CliGraphType)index_of(types, word);
    else if (index_of(values, word) >= 0)
        self->style.graph.value = (CliGraphValue)index_of(values, word);
    else if (index_of(orders, word) >= 0)
        self->callees_first = index_of(orders, word) ? CHOSEN_YES : CHOSEN_NO;
    else if (index_of(keys, word) >= 0)
        self->branches_by_line = index_of(keys, word) > 0;
    else
        return parse_percent(word, &self->style.graph.min_percent);
    return true;
}

static bool parse_graph(Report *self, const char *list)
{
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    unsigned numbers = 0;
    for (char **word = words; *word; word++) {
        numbers += g_ascii_isdigit(*g_strstrip(*word));
        if (numbers > 1) {
            cli_message(
                "cxxprobe: -g: a limit on the number of branches, '%s', is not supported. Raise the percentage.",
                *word);
            return false;
        }
        if (!parse_graph_word(self, *word)) {
            cli_message(
                "cxxprobe: -g: '%s' is none of graph, fractal, flat, folded, none; a percentage; caller, callee; "
                "function, address; percent, period, count.",
                *word);
            return false;
        }
    }
    return true;
}

static bool take_option(void *data, int code, const char *value)
{
    Report *self = data;
    switch (code) {
    case 's':
        return parse_keys(&self->style, value);
    case 'g':
        return !value || parse_graph(self, value);
    case 'G':
        self->callees_first = CHOSEN_NO;
        return true;
    case 'n':
        self->style.shows_samples = true;
        return true;
    case 'q':
        self->style.is_quiet = true;
        return true;
    case 't':
        self->style.separator = *value ? value : NULL;
        return true;
    case OPTION_CHILDREN:
    case OPTION_NO_CHILDREN:
        self->with_children = code == OPTION_CHILDREN ? CHOSEN_YES : CHOSEN_NO;
        return true;
    case OPTION_SHOW_PERIOD:
        self->style.shows_periods = true;
        return true;
    case OPTION_PERCENT_LIMIT:
        if (!parse_percent(value, &self->style.min_percent)) {
            cli_message("cxxprobe: --percent-limit takes a number from 0 to 100, not '%s'.", value);
            return false;
        }
        self->style.graph.min_percent = self->style.min_percent;
        return true;
    case OPTION_FOLDED:
        self->prints_folded = true;
        return true;
    case OPTION_FLAMEGRAPH:
        self->flamegraph = value;
        return true;
    case OPTION_TITLE:
        self->title = value;
        return true;
    default:
        return code == OPTION_STDIO; /* there is no other way to show a report */
    }
}

static const CliRecordingCommand command = {
    .name = "report",
    .usage = "Usage: cxxprobe report [OPTIONS]\n"
             "Adds up the samples of a perf recording as perf report --stdio does, with their inlined frames.\n\n"
             "      --no-children        count a sample only for its innermost frame\n"
             "  -s, --sort KEY,...       comm, pid, cpu, dso, sym, srcline, srcfile (default: comm,dso,sym)\n"
             "  -g, --call-graph WORD,...  graph, fractal, flat, folded or none; the smallest percentage to show;\n"
             "                           caller or callee; function or address; percent, period or count\n"
             "  -G, --inverted           the same as -g caller\n"
             "  -n, --show-nr-samples    add a column of sample counts\n"
             "      --show-total-period  add a column of periods\n"
             "      --percent-limit N    hide rows and branches under N percent\n"
             "  -t, --field-separator S  put S between columns\n"
             "  -q, --quiet              leave out the comments\n"
             "      --folded             print 'frame;frame COUNT' lines instead\n"
             "      --flamegraph FILE    write a flame graph as SVG instead; --title TEXT names it\n",
    .letters = "s:g::Gnqt:",
    .options =
        (const struct option[]){
            {"sort", required_argument, NULL, 's'},
            {"call-graph", optional_argument, NULL, 'g'},
            {"inverted", no_argument, NULL, 'G'},
            {"show-nr-samples", no_argument, NULL, 'n'},
            {"quiet", no_argument, NULL, 'q'},
            {"field-separator", required_argument, NULL, 't'},
            {"stdio", no_argument, NULL, OPTION_STDIO},
            {"children", no_argument, NULL, OPTION_CHILDREN},
            {"no-children", no_argument, NULL, OPTION_NO_CHILDREN},
            {"show-total-period", no_argument, NULL, OPTION_SHOW_PERIOD},
            {"percent-limit", required_argument, NULL, OPTION_PERCENT_LIMIT},
            {"folded", no_argument, NULL, OPTION_FOLDED},
            {"flamegraph", required_argument, NULL, OPTION_FLAMEGRAPH},
            {"title", required_argument, NULL, OPTION_TITLE},
            {0},
        },
    .take_option = take_option,
};

static bool has_chains(const CxxprobeRecordingInfo *info)
{
    for (size_t i = 0; i < info->event_count; i++)
        if (info->events[i]->has_chain)
            return true;
    return false;
}

static CxxprobeReport *report_new(const Report *self)
{
    CxxprobeReportOptions options = {
        .size = sizeof options,
        .with_children = self->style.with_children,
        .callees_first = self->callees_first ? self->callees_first == CHOSEN_YES : !self->style.with_children,
        .branches_by_line = self->branches_by_line,
        .full_paths = self->options.full_paths,
    };
    for (size_t i = 0; i < self->style.key_count; i++)
        options.keys[self->style.keys[i]] = true;
    return cxxprobe_report_new(&options);
}

static void warn_of_no_samples(const Report *self)
{
    const CliRecordingOptions *options = &self->options;
    cli_message("Warning: the recording has no samples%s.",
                options->commands || options->pids || options->tids ? " of those threads" : "");
}

static void print_tables(Report *self, CxxprobeRecording *recording)
{
    self->style.with_children =
        self->with_children ? self->with_children == CHOSEN_YES : has_chains(cxxprobe_recording_info(recording));
    g_autoptr(CxxprobeReport) report = report_new(self);
    for (const CxxprobeSample *sample; (sample = cli_recording_next(&self->options, recording));)
        cxxprobe_report_add(report, sample);

    const CxxprobeRecordingInfo *info = cxxprobe_recording_info(recording);
    if (!self->style.is_quiet && !self->options.prints_header)
        puts("# To see where and how this was recorded, pass --header or --header-only.\n#");
    if (!self->style.is_quiet)
        printf("#\n# Total Lost Samples: %" PRIu64 "\n#\n", info->lost_samples);
    bool has_samples = false;
    for (size_t i = 0; i < info->event_count; i++)
        has_samples |= cli_print_table(&self->style, report, info->events[i]);
    if (!has_samples)
        warn_of_no_samples(self);
    else if (!self->style.is_quiet)
        puts("#\n# (Tip: For a flame graph, try: cxxprobe report --flamegraph profile.svg)\n#");
}

/* Samples of different events must not be added up, so the event becomes the outermost frame. */
static void add_under_event(CxxprobeCallGraph *graph, const CxxprobeSample *sample, GPtrArray *frames)
{
    CxxprobeStackFrame thread = {.kind = CXXPROBE_CODE_NONE, .function = sample->thread};
    g_ptr_array_set_size(frames, 0);
    for (size_t i = 0; i < sample->stack.count; i++)
        g_ptr_array_add(frames, (void *)sample->stack.frames[i]);
    g_ptr_array_add(frames, &thread);
    CxxprobeStack stack = {.frames = (const CxxprobeStackFrame *const *)frames->pdata, .count = frames->len};
    cxxprobe_call_graph_add(graph, sample->event->name, &stack);
}

static bool write_graph(const Report *self, CxxprobeRecording *recording)
{
    const CxxprobeRecordingInfo *info = cxxprobe_recording_info(recording);
    g_autoptr(CxxprobeCallGraph) graph = cxxprobe_call_graph_new();
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (const CxxprobeSample *sample; (sample = cli_recording_next(&self->options, recording));)
        if (info->event_count > 1)
            add_under_event(graph, sample, frames);
        else
            cxxprobe_call_graph_add(graph, sample->thread, &sample->stack);

    if (cxxprobe_call_graph_root(graph)->total.samples == 0)
        warn_of_no_samples(self);
    if (self->prints_folded)
        cli_write_folded(stdout, graph);
    const char *title = self->title ? self->title : "Flame graph";
    return !self->flamegraph || cli_write_flamegraph(self->flamegraph, graph, title, "samples");
}

/* "--flamegraph perf.data" is an easy slip, and would cost the recording. */
static bool is_recording(const char *path)
{
    CxxprobeRecordingOptions options = {.size = sizeof options, .trusts_any_owner = true};
    g_autoptr(CxxprobeRecording) recording =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? cxxprobe_recording_open(path, &options, NULL) : NULL;
    return recording != NULL;
}

static int run(Report *self)
{
    if (self->flamegraph && is_recording(self->flamegraph)) {
        cli_message("cxxprobe: %s is a recording. --flamegraph names the SVG to write, and -i what to read.",
                    self->flamegraph);
        return CLI_EXIT_USAGE;
    }
    self->options.library.no_lines = !self->branches_by_line &&
                                     !cli_table_has_key(&self->style, CXXPROBE_KEY_SOURCE_LINE) &&
                                     !cli_table_has_key(&self->style, CXXPROBE_KEY_SOURCE_FILE);
    g_autoptr(CxxprobeRecording) recording = cli_recording_open(&self->options);
    if (!recording)
        return CLI_EXIT_RECORDING;
    if (self->options.only_header)
        return 0;
    if (self->prints_folded || self->flamegraph)
        return write_graph(self, recording) ? 0 : CLI_EXIT_RECORDING;
    print_tables(self, recording);
    return 0;
}

int cli_report(int argc, char **argv)
{
    Report self = {.style = {
                       .keys = {CXXPROBE_KEY_COMMAND, CXXPROBE_KEY_MODULE, CXXPROBE_KEY_FUNCTION},
                       .key_count = 3,
                       .graph.min_percent = 0.5,
                   }};
    int status = 0;
    if (cli_recording_parse(&self.options, &command, &self, argc, argv, &status))
        status = run(&self);
    cli_recording_options_clear(&self.options);
    return status;
}
