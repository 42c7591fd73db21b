#include "cli/recording.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_STACK_LIMIT 65535

enum {
    OPTION_INLINE = 256,
    OPTION_NO_INLINE,
    OPTION_MAX_STACK,
    OPTION_FULL_SOURCE_PATH,
    OPTION_HEADER,
    OPTION_HEADER_ONLY,
    OPTION_SYMFS,
    OPTION_KALLSYMS,
    OPTION_NO_INDEX,
    OPTION_PID,
    OPTION_TID,
};

static const char shared_letters[] = "i:fvc:h";

static const struct option shared_options[] = {
    {"input", required_argument, NULL, 'i'},
    {"force", no_argument, NULL, 'f'},
    {"verbose", no_argument, NULL, 'v'},
    {"comms", required_argument, NULL, 'c'},
    {"help", no_argument, NULL, 'h'},
    {"inline", no_argument, NULL, OPTION_INLINE},
    {"no-inline", no_argument, NULL, OPTION_NO_INLINE},
    {"max-stack", required_argument, NULL, OPTION_MAX_STACK},
    {"full-source-path", no_argument, NULL, OPTION_FULL_SOURCE_PATH},
    {"header", no_argument, NULL, OPTION_HEADER},
    {"header-only", no_argument, NULL, OPTION_HEADER_ONLY},
    {"symfs", required_argument, NULL, OPTION_SYMFS},
    {"kallsyms", required_argument, NULL, OPTION_KALLSYMS},
    {"no-index", no_argument, NULL, OPTION_NO_INDEX},
    {"pid", required_argument, NULL, OPTION_PID},
    {"tid", required_argument, NULL, OPTION_TID},
};

static const char shared_usage[] =
    "  -i, --input FILE         the recording; - is standard input (default: a pipe there, else perf.data)\n"
    "  -c, --comms NAME,...     only samples of threads with these names\n"
    "      --pid ID,...         only samples of these processes\n"
    "      --tid ID,...         only samples of these threads\n"
    "      --no-inline          leave inlined frames out\n"
    "      --max-stack N        at most N real frames in a stack (default: 127)\n"
    "  -v, --verbose            name functions with their parameters\n"
    "      --full-source-path   name source files with their folders\n"
    "      --header             first say where and how it was recorded; --header-only stops there\n"
    "      --symfs FOLDER       look for programs and debug files under FOLDER first\n"
    "      --kallsyms FILE      name kernel code from this copy of /proc/kallsyms\n"
    "      --no-index           neither read nor write the index cache\n"
    "  -f, --force              also read files that are neither yours nor root's\n"
    "  -h, --help               show this\n";

void cli_recording_options_clear(CliRecordingOptions *self)
{
    g_clear_pointer(&self->commands, g_strfreev);
    g_clear_pointer(&self->pids, g_array_unref);
    g_clear_pointer(&self->tids, g_array_unref);
}

static bool parse_number(const char *option, const char *text, uint64_t least, uint64_t most, guint64 *number)
{
    g_autoptr(GError) error = NULL;
    if (!g_ascii_string_to_unsigned(text, 10, least, most, number, &error))
        cli_message("cxxprobe: %s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'.", option, least, most,
                    text);
    return !error;
}

static bool add_ids(GArray **ids, const char *option, const char *list)
{
    if (!*ids)
        *ids = g_array_new(false, false, sizeof(int32_t));
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++) {
        guint64 id = 0;
        if (!parse_number(option, g_strstrip(*item), 0, INT32_MAX, &id))
            return false;
        g_array_append_vals(*ids, &(int32_t){(int32_t)id}, 1);
    }
    return true;
}

static bool take_shared_option(CliRecordingOptions *self, int code, const char *value)
{
    guint64 depth = 0;
    switch (code) {
    case 'i':
        self->input = value;
        return true;
    case 'f':
        self->library.trusts_any_owner = true;
        return true;
    case 'v':
        self->library.with_parameters = true;
        return true;
    case 'c':
        g_strfreev(self->commands);
        self->commands = g_strsplit(value, ",", -1);
        return true;
    case OPTION_INLINE:
    case OPTION_NO_INLINE:
        self->library.no_inlines = code == OPTION_NO_INLINE;
        return true;
    case OPTION_MAX_STACK:
        if (!parse_number("--max-stack", value, 1, MAX_STACK_LIMIT, &depth))
            return false;
        self->library.max_depth = (unsigned)depth;
        return true;
    case OPTION_FULL_SOURCE_PATH:
        self->full_paths = true;
        return true;
    case OPTION_HEADER:
    case OPTION_HEADER_ONLY:
        self->prints_header = true;
        self->only_header |= code == OPTION_HEADER_ONLY;
        return true;
    case OPTION_SYMFS:
        self->library.symfs = value;
        return true;
    case OPTION_KALLSYMS:
        self->library.kallsyms = value;
        return true;
    case OPTION_NO_INDEX:
        self->library.no_cache = true;
        return true;
    case OPTION_PID:
        return add_ids(&self->pids, "--pid", value);
    case OPTION_TID:
        return add_ids(&self->tids, "--tid", value);
    default:
        return false; /* getopt has said why */
    }
}

static bool is_own_option(const CliRecordingCommand *command, int code)
{
    return code >= CLI_FIRST_OWN_OPTION || (code < OPTION_INLINE && strchr(command->letters, code));
}

static bool fail_usage(const CliRecordingCommand *command, int *status)
{
    cli_message("See 'cxxprobe %s --help'.", command->name);
    *status = CLI_EXIT_USAGE;
    return false;
}

bool cli_recording_parse(CliRecordingOptions *self, const CliRecordingCommand *command, void *data, int argc,
                         char **argv, int *status)
{
    *self = (CliRecordingOptions){.library = {.size = sizeof self->library, .listener = cli_listener(CLI_NORMAL)}};
    g_autofree char *letters = g_strconcat(shared_letters, command->letters, NULL);
    g_autoptr(GArray) options = g_array_new(true, true, sizeof(struct option));
    g_array_append_vals(options, shared_options, G_N_ELEMENTS(shared_options));
    for (const struct option *own = command->options; own->name; own++)
        g_array_append_vals(options, own, 1);

    for (int code; (code = getopt_long(argc, argv, letters, (const struct option *)options->data, NULL)) != -1;) {
        if (code == 'h') {
            printf("%s%s", command->usage, shared_usage);
            *status = 0;
            return false;
        }
        /* perf takes an optional value from the next word too: -g caller. */
        const char *letter = code < OPTION_INLINE ? strchr(command->letters, code) : NULL;
        if (!optarg && letter && g_str_has_prefix(letter + 1, "::") && optind < argc && argv[optind][0] != '-')
            optarg = argv[optind++];
        if (!(is_own_option(command, code) ? command->take_option(data, code, optarg)
                                           : take_shared_option(self, code, optarg)))
            return fail_usage(command, status);
    }
    if (optind == argc)
        return true;
    cli_message("cxxprobe: unexpected argument '%s'. A recording is named with -i.", argv[optind]);
    return fail_usage(command, status);
}

static void print_fact(const char *label, const char *value)
{
    if (!value)
        return;
    printf("# %s ", label);
    cli_put_text(stdout, value);
    putchar('\n');
}

static void print_header(const CxxprobeRecordingInfo *info)
{
    puts("# ========");
    g_autoptr(GDateTime) ended = info->ended ? g_date_time_new_from_unix_local(info->ended) : NULL;
    g_autofree char *date = ended ? g_date_time_format(ended, "%a %b %_d %T %Y") : NULL;
    print_fact("captured on    :", date);
    print_fact("hostname :", info->host);
    print_fact("os release :", info->release);
    print_fact("perf version :", info->perf_version);
    print_fact("arch :", info->arch);
    print_fact("cmdline :", info->command_line);
    for (size_t i = 0; i < info->event_count; i++)
        print_fact("event : name =", info->events[i]->name);
    puts("# ========\n#");
}

static bool reads_standard_input(const CliRecordingOptions *self)
{
    struct stat status;
    return self->input ? strcmp(self->input, "-") == 0 : fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

CxxprobeRecording *cli_recording_open(const CliRecordingOptions *self)
{
    g_autoptr(CxxprobeError) error = NULL;
    CxxprobeRecording *recording =
        reads_standard_input(self)
            ? cxxprobe_recording_open_fd(STDIN_FILENO, "standard input", &self->library, &error)
            : cxxprobe_recording_open(self->input ? self->input : "perf.data", &self->library, &error);
    if (!recording) {
        cli_report_error(error);
        if (!self->input && error->code == CXXPROBE_ERROR_NO_FILE)
            cli_message("Make a recording with 'perf record -g COMMAND', or name one with -i.");
    } else if (self->prints_header) {
        print_header(cxxprobe_recording_info(recording));
    }
    return recording;
}

static bool allows(const GArray *ids, int32_t id)
{
    for (guint i = 0; ids && i < ids->len; i++)
        if (g_array_index(ids, int32_t, i) == id)
            return true;
    return !ids;
}

const CxxprobeSample *cli_recording_next(const CliRecordingOptions *self, CxxprobeRecording *recording)
{
    for (const CxxprobeSample *sample; (sample = cxxprobe_recording_next(recording));)
        if (allows(self->pids, sample->pid) && allows(self->tids, sample->tid) &&
            (!self->commands || g_strv_contains((const char *const *)self->commands, sample->thread)))
            return sample;
    return NULL;
}
