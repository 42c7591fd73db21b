#include "cli/trace_options.h"
#include <getopt.h>
#include <inttypes.h>

enum {
    OPTION_SPEC = 1, /* as getopt gives a word that is no option */
    OPTION_JSON = 256,
    OPTION_FOLDED,
    OPTION_FLAMEGRAPH,
    OPTION_NO_INLINES,
    OPTION_URETPROBE,
    OPTION_MECHANISM,
    OPTION_STRING_SIZE,
    OPTION_STACK_SIZE,
    OPTION_BUFFER_SIZE,
    OPTION_DEBUG_FILE,
    OPTION_SYMFS,
    OPTION_NO_INDEX,
};

static const char letters[] = "-:x:p:clgw:o:d:n:s:qvh";

static const struct option long_options[] = {
    {"exec", required_argument, NULL, 'x'},
    {"pid", required_argument, NULL, 'p'},
    {"count", no_argument, NULL, 'c'},
    {"latency", no_argument, NULL, 'l'},
    {"stack", no_argument, NULL, 'g'},
    {"where", required_argument, NULL, 'w'},
    {"output", required_argument, NULL, 'o'},
    {"duration", required_argument, NULL, 'd'},
    {"max-hits", required_argument, NULL, 'n'},
    {"source", required_argument, NULL, 's'},
    {"quiet", no_argument, NULL, 'q'},
    {"verbose", no_argument, NULL, 'v'},
    {"help", no_argument, NULL, 'h'},
    {"json", no_argument, NULL, OPTION_JSON},
    {"folded", no_argument, NULL, OPTION_FOLDED},
    {"flamegraph", required_argument, NULL, OPTION_FLAMEGRAPH},
    {"no-inlines", no_argument, NULL, OPTION_NO_INLINES},
    {"uretprobe", no_argument, NULL, OPTION_URETPROBE},
    {"mechanism", required_argument, NULL, OPTION_MECHANISM},
    {"string-size", required_argument, NULL, OPTION_STRING_SIZE},
    {"stack-size", required_argument, NULL, OPTION_STACK_SIZE},
    {"buffer-size", required_argument, NULL, OPTION_BUFFER_SIZE},
    {"debug-file", required_argument, NULL, OPTION_DEBUG_FILE},
    {"symfs", required_argument, NULL, OPTION_SYMFS},
    {"no-index", no_argument, NULL, OPTION_NO_INDEX},
    {0},
};

void cli_trace_print_help(void)
{
    fputs("Usage: cxxprobe trace [-x TARGET] [OPTIONS] SPEC... [-p PID | -- COMMAND ARGS...]\n"
          "Shows the hits of functions, lines and markers as they happen. Each SPEC is one argument:\n"
          "  cxxprobe trace 'Cart::add name price' 'checkout%return $retval' -- ./shop\n"
          "\n"
          "Whom to trace (with only -x, every process):\n"
          "  -x, --exec TARGET        look for the specs here (default: the program and its libraries)\n"
          "  -p, --pid PID            the threads of this process\n"
          "  -- COMMAND ARGS...       this command, with its threads and children\n"
          "What to show (default: a line for each hit):\n"
          "  -c, --count              the number of calls to each function\n"
          "  -l, --latency            how long the calls take\n"
          "  -g, --stack              each hit's call chain\n"
          "      --folded             those chains as 'frame;frame COUNT' lines\n"
          "      --flamegraph FILE    those chains as an SVG\n"
          "      --json               a JSON object on each line\n"
          "  -o, --output FILE        write here, not to standard output\n"
          "Which hits:\n"
          "  -w, --where CONDITION    such as 'amount > 100 && name ~ \"a*\"'\n"
          "  -d, --duration TIME      stop after this long: 10, 500ms, 2m\n"
          "  -n, --max-hits N         stop after N hits\n"
          "      --no-inlines         leave inlined copies out\n"
          "Other options:\n"
          "      --uretprobe          use the kernel's return probe; an exception then aborts the program\n"
          "      --mechanism NAME     bpf or tracefs (default: bpf where the kernel has uprobe_multi links)\n"
          "      --string-size BYTES  the most that is read of a string (default: 256)\n"
          "      --stack-size BYTES   the most that is read of a stack (default: 16K)\n"
          "      --buffer-size BYTES  the kernel's buffer (default: 8M, or 64M with stacks)\n"
          "      --debug-file FILE, --symfs FOLDER, --no-index, -s FOLDER, -q, -v: as in cxxprobe --help\n",
          stdout);
}

typedef struct Unit {
    const char *name;
    double factor;
} Unit;

typedef struct Quantity {
    const char *description;
    double most;
    Unit units[6];
} Quantity;

static const Quantity TIME = {
    "a time such as 10, 1.5s, 500ms or 2m", 1e18, {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"m", 60e9}, {"h", 3600e9}}};
static const Quantity SIZE = {
    "a size such as 4096, 64K or 16M", UINT32_MAX, {{"", 1}, {"K", 1 << 10}, {"M", 1 << 20}, {"G", 1 << 30}}};

static bool parse_quantity(const char *option, const Quantity *quantity, uint64_t *result, CxxprobeError **error)
{
    char *end;
    double number = g_ascii_strtod(optarg, &end);
    for (const Unit *unit = quantity->units; unit->name; unit++) {
        double scaled = number * unit->factor;
        if (g_ascii_strcasecmp(end, unit->name) == 0 && scaled >= 1 && scaled <= quantity->most) {
            *result = (uint64_t)scaled;
            return true;
        }
    }
    return cli_fail(error, CXXPROBE_ERROR_SYNTAX, "%s takes %s, not '%s'.", option, quantity->description, optarg);
}

static bool parse_size(const char *option, uint32_t *size, CxxprobeError **error)
{
    uint64_t number = 0;
    bool is_valid = parse_quantity(option, &SIZE, &number, error);
    *size = (uint32_t)number;
    return is_valid;
}

static bool parse_count(const char *option, uint64_t most, uint64_t *count, CxxprobeError **error)
{
    return g_ascii_string_to_unsigned(optarg, 10, 1, most, count, NULL) ||
           cli_fail(error, CXXPROBE_ERROR_SYNTAX, "%s takes a number above 0, not '%s'.", option, optarg);
}

static bool parse_pid(int *pid, CxxprobeError **error)
{
    if (*pid)
        return cli_fail(error, CXXPROBE_ERROR_SYNTAX, "Give -p once. With only -x, every process is traced.");
    uint64_t number = 0;
    bool is_valid = parse_count("-p", INT32_MAX, &number, error);
    *pid = (int)number;
    return is_valid;
}

static bool parse_mechanism(CxxprobeTraceMechanism *mechanism, CxxprobeError **error)
{
    *mechanism = g_str_equal(optarg, "bpf") ? CXXPROBE_TRACE_BY_BPF : CXXPROBE_TRACE_BY_TRACEFS;
    return g_str_equal(optarg, "bpf") || g_str_equal(optarg, "tracefs") ||
           cli_fail(error, CXXPROBE_ERROR_SYNTAX, "--mechanism is bpf or tracefs, not '%s'.", optarg);
}

static void add_condition(CliTraceOptions *self)
{
    if (self->trace.condition)
        g_string_append_printf(g_string_prepend_c(self->condition, '('), ") && (%s)", optarg);
    else
        g_string_assign(self->condition, optarg);
    self->trace.condition = self->condition->str;
}

static void take_plain_option(CliTraceOptions *self, int code)
{
    switch (code) {
    case OPTION_SPEC:
        g_ptr_array_add(self->specs, optarg);
        break;
    case 'x':
        g_ptr_array_add(self->targets, optarg);
        break;
    case 'c':
    case 'l':
        /* Latencies come with counts. */
        self->trace.mode = MAX(self->trace.mode, code == 'c' ? CXXPROBE_TRACE_COUNT : CXXPROBE_TRACE_LATENCY);
        break;
    case 'w':
        add_condition(self);
        break;
    case 'o':
        self->output = optarg;
        break;
    case 's':
        self->trace.source_dir = optarg;
        break;
    case 'q':
    case 'v':
        self->verbosity = code == 'q' ? CLI_QUIET : CLI_VERBOSE;
        break;
    case OPTION_FLAMEGRAPH:
        self->flamegraph = optarg;
        break;
    case OPTION_DEBUG_FILE:
        self->program.debug_file = optarg;
        break;
    case OPTION_SYMFS:
        self->program.symfs = optarg;
        break;
    default:
        self->wants_help |= code == 'h';
        self->json |= code == OPTION_JSON;
        self->folded |= code == OPTION_FOLDED;
        self->trace.with_stacks |= code == 'g';
        self->trace.no_inlines |= code == OPTION_NO_INLINES;
        self->trace.uretprobe |= code == OPTION_URETPROBE;
        self->program.no_cache |= code == OPTION_NO_INDEX;
    }
}

static bool take_option(CliTraceOptions *self, int code, const char *word, CxxprobeError **error)
{
    switch (code) {
    case '?':
        return cli_fail(error, CXXPROBE_ERROR_SYNTAX,
                        "Unknown option in '%s'. Put -- before a command; cxxprobe trace --help lists the options.",
                        word);
    case ':':
        return cli_fail(error, CXXPROBE_ERROR_SYNTAX, "%s needs a value.", word);
    case 'p':
        return parse_pid(&self->trace.pid, error);
    case 'd':
        return parse_quantity("--duration", &TIME, &self->trace.duration_ns, error);
    case 'n':
        return parse_count("--max-hits", UINT64_MAX, &self->max_hits, error);
    case OPTION_MECHANISM:
        return parse_mechanism(&self->trace.mechanism, error);
    case OPTION_STRING_SIZE:
        return parse_size("--string-size", &self->trace.string_size, error);
    case OPTION_STACK_SIZE:
        return parse_size("--stack-size", &self->trace.stack_size, error);
    case OPTION_BUFFER_SIZE:
        return parse_size("--buffer-size", &self->trace.buffer_size, error);
    default:
        take_plain_option(self, code);
        return true;
    }
}

static const char *objection(const CliTraceOptions *self)
{
    const CxxprobeTraceOptions *trace = &self->trace;
    if (!self->specs->len)
        return "Name a function to trace, as in: cxxprobe trace 'Cart::add price' -- ./shop";
    if (trace->command && !*trace->command)
        return "No command follows --.";
    if (trace->command && trace->pid)
        return "Give either -p or a command, not both.";
    if (!trace->command && !trace->pid && !self->targets->len)
        return "Nothing to trace: give -p PID, -- COMMAND, or -x TARGET for every process that runs it.";
    if (trace->mode != CXXPROBE_TRACE_HITS && trace->with_stacks)
        return "--count and --latency have no stacks. To count calls by their stacks, use --folded alone.";
    if (trace->mode != CXXPROBE_TRACE_HITS && self->max_hits)
        return "--max-hits does not go with --count or --latency. Use --duration.";
    return self->json && self->folded ? "Give either --json or --folded, not both." : NULL;
}

bool cli_trace_options_parse(CliTraceOptions *self, int argc, char **argv, CxxprobeError **error)
{
    *self = (CliTraceOptions){.trace.size = sizeof self->trace,
                              .program.size = sizeof self->program,
                              .targets = g_ptr_array_new(),
                              .specs = g_ptr_array_new_null_terminated(1, NULL, true),
                              .condition = g_string_new(NULL)};
    int at = optind;
    for (int code; (code = getopt_long(argc, argv, letters, long_options, NULL)) != -1; at = optind)
        if (!take_option(self, code, argv[at], error))
            return false;
    /* getopt stops early only at "--". */
    self->trace.command = at < argc ? argv + optind : NULL;
    self->trace.specs = (const char *const *)self->specs->pdata;
    self->trace.skims_runtime = !self->targets->len;
    self->trace.with_stacks |= self->folded || self->flamegraph;
    self->trace.listener = self->program.listener = cli_listener(self->verbosity);
    const char *reason = self->wants_help ? NULL : objection(self);
    return !reason || cli_fail(error, CXXPROBE_ERROR_SYNTAX, "%s", reason);
}

void cli_trace_options_clear(CliTraceOptions *self)
{
    g_ptr_array_unref(self->targets);
    g_ptr_array_unref(self->specs);
    g_string_free(self->condition, true);
}
