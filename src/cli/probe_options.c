#include "cli/probe_options.h"
#include <getopt.h>
#include <string.h>

enum {
    OPTION_CACHE = 256,
    OPTION_DEBUG_FILE,
    OPTION_DEMANGLE,
    OPTION_ENSURE,
    OPTION_EXPORT,
    OPTION_EXTERNS,
    OPTION_FILTER,
    OPTION_FROM,
    OPTION_IGNORED,
    OPTION_IMPORT,
    OPTION_INDEX,
    OPTION_JSON,
    OPTION_KERNEL,
    OPTION_MAX_PROBES,
    OPTION_NO_DEMANGLE,
    OPTION_NO_INDEX,
    OPTION_NO_INLINES,
    OPTION_PRUNE,
    OPTION_RANGE,
    OPTION_SPLIT_SITES,
    OPTION_SYMFS,
    OPTION_TARGET_NS,
    OPTION_URETPROBE,
    OPTION_VERSION,
};

static const char short_options[] = "+:a::D::d::l::F::L:V:x:p:s:k:m:nfqvh";
static const struct option long_options[] = {
    {"add", optional_argument, NULL, 'a'},
    {"bootconfig", no_argument, NULL, OPTION_KERNEL},
    {"cache", no_argument, NULL, OPTION_CACHE},
    {"debug-file", required_argument, NULL, OPTION_DEBUG_FILE},
    {"definition", optional_argument, NULL, 'D'},
    {"del", optional_argument, NULL, 'd'},
    {"demangle", no_argument, NULL, OPTION_DEMANGLE},
    {"demangle-kernel", no_argument, NULL, OPTION_IGNORED},
    {"dry-run", no_argument, NULL, 'n'},
    {"ensure", no_argument, NULL, OPTION_ENSURE},
    {"exec", required_argument, NULL, 'x'},
    {"export", required_argument, NULL, OPTION_EXPORT},
    {"externs", no_argument, NULL, OPTION_EXTERNS},
    {"filter", required_argument, NULL, OPTION_FILTER},
    {"force", no_argument, NULL, 'f'},
    {"from", required_argument, NULL, OPTION_FROM},
    {"funcs", optional_argument, NULL, 'F'},
    {"help", no_argument, NULL, 'h'},
    {"import", required_argument, NULL, OPTION_IMPORT},
    {"index", required_argument, NULL, OPTION_INDEX},
    {"json", no_argument, NULL, OPTION_JSON},
    {"line", required_argument, NULL, 'L'},
    {"list", optional_argument, NULL, 'l'},
    {"max-probes", required_argument, NULL, OPTION_MAX_PROBES},
    {"module", required_argument, NULL, 'm'},
    {"no-demangle", no_argument, NULL, OPTION_NO_DEMANGLE},
    {"no-index", no_argument, NULL, OPTION_NO_INDEX},
    {"no-inlines", no_argument, NULL, OPTION_NO_INLINES},
    {"pid", required_argument, NULL, 'p'},
    {"prune", optional_argument, NULL, OPTION_PRUNE},
    {"quiet", no_argument, NULL, 'q'},
    {"range", no_argument, NULL, OPTION_RANGE},
    {"source", required_argument, NULL, 's'},
    {"split-sites", no_argument, NULL, OPTION_SPLIT_SITES},
    {"symfs", required_argument, NULL, OPTION_SYMFS},
    {"target-ns", required_argument, NULL, OPTION_TARGET_NS},
    {"uretprobe", no_argument, NULL, OPTION_URETPROBE},
    {"vars", required_argument, NULL, 'V'},
    {"verbose", no_argument, NULL, 'v'},
    {"version", no_argument, NULL, OPTION_VERSION},
    {"vmlinux", required_argument, NULL, 'k'},
    {0},
};

typedef struct Parser {
    CliProbeOptions *options;
    int argc;
    char **argv;
    const char *target; /* the last -x */
    const char *bare_target;
    bool is_target_used;
    GString *narrowing;   /* --filter */
    CxxprobeError *error; /* the first; parsing goes on, since --json may follow */
} Parser;

static void refuse(Parser *self, CxxprobeErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
static void refuse(Parser *self, CxxprobeErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!self->error)
        cli_fail(&self->error, code, "%s", message);
}

static void set_action(Parser *self, CliAction action)
{
    CliAction *current = &self->options->action;
    if (*current && *current != action && MAX(*current, action) < CLI_ACTION_HELP)
        refuse(self, CXXPROBE_ERROR_SYNTAX,
               "A run has one kind of action: -a, -D, -d, --prune, -l, -F, -L, -V or --index.");
    *current = MAX(*current, action);
}

/* As in perf, an optional argument may be the next word. */
static const char *optional_value(Parser *self)
{
    if (optarg)
        return optarg;
    return optind < self->argc && self->argv[optind][0] != '-' ? self->argv[optind++] : NULL;
}

static void add_item(Parser *self, CliItemKind kind, const char *text)
{
    if (!text)
        return;
    g_array_append_vals(self->options->items, &(CliItem){kind, text, self->target}, 1);
    self->is_target_used = true;
}

static void add_filter(Parser *self, GString *filters, const char *filter)
{
    if (filter && !*filter)
        refuse(self, CXXPROBE_ERROR_SYNTAX, "A filter cannot be empty. '*' matches everything.");
    else if (filter)
        g_string_append_printf(filters, "%s%s", filters->len ? "|" : "", filter);
}

static void set_target(Parser *self, const char *target)
{
    self->target = target;
    self->is_target_used = false;
    g_ptr_array_add(self->options->targets, (gpointer)target);
}

static int number_of(Parser *self, const char *option, unsigned least)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(optarg, 10, least, INT_MAX, &number, NULL))
        refuse(self, CXXPROBE_ERROR_SYNTAX, "%s takes one number from %u up, not '%s'.", option, least, optarg);
    return (int)number;
}

static void set_once(Parser *self, const char **path, const char *option)
{
    if (*path)
        refuse(self, CXXPROBE_ERROR_SYNTAX, "%s can be given once.", option);
    *path = optarg;
}

static bool take_action(Parser *self, int option)
{
    switch (option) {
    case 'a':
    case 'D':
        set_action(self, option == 'a' ? CLI_ACTION_ADD : CLI_ACTION_DEFINITIONS);
        add_item(self, CLI_ITEM_OPTION, optional_value(self));
        return true;
    case 'L':
    case 'V':
        set_action(self, option == 'L' ? CLI_ACTION_LINES : CLI_ACTION_VARIABLES);
        add_item(self, CLI_ITEM_OPTION, optarg);
        return true;
    case 'd':
    case OPTION_PRUNE:
        set_action(self, option == 'd' ? CLI_ACTION_DELETE : CLI_ACTION_PRUNE);
        add_filter(self, self->options->filter, optional_value(self));
        return true;
    case 'l':
    case 'F':
        set_action(self, option == 'l' ? CLI_ACTION_LIST : CLI_ACTION_FUNCTIONS);
        add_filter(self, self->options->filter, optional_value(self));
        return true;
    case OPTION_INDEX:
        set_action(self, CLI_ACTION_INDEX);
        set_once(self, &self->options->index_verb, "--index");
        return true;
    case 'h':
    case OPTION_VERSION:
        set_action(self, option == 'h' ? CLI_ACTION_HELP : CLI_ACTION_VERSION);
        return true;
    default:
        return false;
    }
}

static bool *switch_of(CliProbeOptions *options, int option)
{
    const struct {
        int option;
        bool *value;
    } switches[] = {
        {'f', &options->change.force},
        {'n', &options->change.dry_run},
        {'q', &options->quiet},
        {'v', &options->show.verbose},
        {OPTION_ENSURE, &options->change.ensure},
        {OPTION_EXTERNS, &options->show.externs},
        {OPTION_JSON, &options->json},
        {OPTION_NO_DEMANGLE, &options->show.no_demangle},
        {OPTION_NO_INDEX, &options->program.no_cache},
        {OPTION_NO_INLINES, &options->resolve.no_inlines},
        {OPTION_RANGE, &options->show.ranges},
        {OPTION_SPLIT_SITES, &options->resolve.split_sites},
        {OPTION_URETPROBE, &options->resolve.uretprobe},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
        if (switches[i].option == option)
            return switches[i].value;
    return NULL;
}

static void take_setting(Parser *self, int option)
{
    CliProbeOptions *options = self->options;
    switch (option) {
    case 'x':
        set_target(self, optarg);
        break;
    case 'p':
        options->pid = number_of(self, "-p", 1);
        break;
    case 's':
        options->resolve.source_dir = options->show.source_dir = optarg;
        break;
    case OPTION_TARGET_NS:
        options->namespace_pid = number_of(self, "--target-ns", 1);
        break;
    case OPTION_MAX_PROBES:
        options->resolve.max_sites = number_of(self, "--max-probes", 0);
        break;
    case OPTION_DEBUG_FILE:
        set_once(self, &options->program.debug_file, "--debug-file");
        break;
    case OPTION_SYMFS:
        options->program.symfs = optarg;
        break;
    case OPTION_DEMANGLE:
        options->show.no_demangle = false;
        break;
    case OPTION_FILTER:
        add_filter(self, self->narrowing, optarg);
        break;
    case OPTION_FROM:
        add_item(self, CLI_ITEM_FILE, optarg);
        break;
    case OPTION_IMPORT:
        set_once(self, &options->import_path, "--import");
        break;
    case OPTION_EXPORT:
        set_once(self, &options->export_path, "--export");
        break;
    case OPTION_CACHE:
        refuse(self, CXXPROBE_ERROR_SYNTAX,
               "--cache is not supported. To resolve probes once and add them later or elsewhere, use --export FILE "
               "and --import FILE.");
        break;
    case 'k':
    case 'm':
    case OPTION_KERNEL:
        refuse(self, CXXPROBE_ERROR_INVALID,
               "-k, -m and --bootconfig are for kernel probes, and cxxprobe probes only programs. Use perf probe.");
        break;
    case ':':
        refuse(self, CXXPROBE_ERROR_SYNTAX, "%s needs a value.", self->argv[optind - 1]);
        break;
    case '?':
        if (optopt && optopt < OPTION_CACHE)
            refuse(self, CXXPROBE_ERROR_SYNTAX, "Unknown option -%c.", optopt);
        else
            refuse(self, CXXPROBE_ERROR_SYNTAX, "Unknown or ambiguous option %s.", self->argv[optind - 1]);
        break;
    default:
        break;
    }
}

/* A raw fetch such as -8(%sp) is none. */
static bool is_option(const char *word)
{
    return word[0] == '-' && (word[1] == '-' || (g_ascii_isalpha(word[1]) && !strchr(word, '(')));
}

static void take_bare_words(Parser *self, bool to_the_end)
{
    GString *bare = self->options->bare;
    if (!bare->len && !self->target && self->argv[optind][0] == '/')
        set_target(self, self->argv[optind++]);
    if (bare->len && self->bare_target != self->target)
        refuse(self, CXXPROBE_ERROR_SYNTAX,
               "Words outside options make one spec, for one target. Put -a before each spec.");
    for (; optind < self->argc && (to_the_end || !is_option(self->argv[optind])); optind++) {
        g_string_append_printf(bare, "%s%s", bare->len ? " " : "", self->argv[optind]);
        self->bare_target = self->target;
        self->is_target_used = true;
    }
}

static void add_bare_spec(Parser *self)
{
    CliProbeOptions *options = self->options;
    /* As in -D --json SPEC. */
    bool is_awaited = options->action == CLI_ACTION_DEFINITIONS && !options->items->len;
    if (!is_awaited && options->action > CLI_ACTION_ADD && options->action < CLI_ACTION_HELP)
        refuse(self, CXXPROBE_ERROR_SYNTAX,
               "'%s' follows no option, so it is a spec to add, but a run has one kind of action. %s",
               options->bare->str,
               self->target || options->pid ? "Quote a spec with its arguments, and quote a glob."
                                            : "Name a program with -x, and quote a glob.");
    g_array_append_vals(options->items, &(CliItem){CLI_ITEM_BARE, options->bare->str, self->bare_target}, 1);
}

static void take_words(Parser *self)
{
    opterr = 0;
    while (optind < self->argc) {
        bool ends_options = g_str_equal(self->argv[optind], "--");
        int option = getopt_long(self->argc, self->argv, short_options, long_options, NULL);
        bool *value = switch_of(self->options, option);
        if (option == -1 && optind < self->argc)
            take_bare_words(self, ends_options);
        else if (value)
            *value = true;
        else if (!take_action(self, option))
            take_setting(self, option);
    }
    if (self->options->bare->len)
        add_bare_spec(self);
}

static bool has_item(const CliProbeOptions *options, bool is_file)
{
    for (guint i = 0; i < options->items->len; i++)
        if ((g_array_index(options->items, CliItem, i).kind == CLI_ITEM_FILE) == is_file)
            return true;
    return false;
}

static void check_sources(Parser *self)
{
    const CliProbeOptions *options = self->options;
    bool has_file = options->import_path || has_item(options, true);
    if (options->import_path && options->items->len)
        refuse(self, CXXPROBE_ERROR_SYNTAX, "--import goes with no other specs.");
    const CxxprobeResolveOptions *resolve = &options->resolve;
    if (options->import_path &&
        (resolve->split_sites || resolve->no_inlines || resolve->uretprobe || resolve->max_sites))
        refuse(
            self, CXXPROBE_ERROR_SYNTAX,
            "An export's sites and events are settled. Give --split-sites, --no-inlines, --uretprobe and --max-probes "
            "to --export.");
    if (options->export_path && options->action != CLI_ACTION_EXPORT)
        refuse(self, CXXPROBE_ERROR_SYNTAX, "--export goes with specs, -a or --from, and with no other action.");
    if (options->json && !g_strcmp0(options->export_path, "-"))
        refuse(self, CXXPROBE_ERROR_SYNTAX, "--json and --export - both need standard output. Export to a file.");
    if (has_file && options->action > CLI_ACTION_DELETE)
        refuse(self, CXXPROBE_ERROR_SYNTAX, "--from and --import go with adding, -D, -d and --export.");
    if (options->action < CLI_ACTION_DELETE && !has_file && !options->items->len)
        refuse(self, CXXPROBE_ERROR_SYNTAX,
               "Nothing to do: give a spec, --from FILE or --import FILE, or another action.");
    if (options->action == CLI_ACTION_DELETE && !has_file && !options->filter->len)
        refuse(self, CXXPROBE_ERROR_SYNTAX, "-d needs a filter, --from FILE or --import FILE.");
}

static void check_targets(Parser *self)
{
    CliProbeOptions *options = self->options;
    if (options->action == CLI_ACTION_LIST && (self->target || options->pid))
        refuse(self, CXXPROBE_ERROR_INVALID, "-l takes no target. To see one program's events: -l 'probe_NAME:*'");
    if (options->action < CLI_ACTION_DELETE && self->target && !self->is_target_used && has_item(options, false))
        refuse(self, CXXPROBE_ERROR_INVALID, "-x applies to the specs after it, and none follows -x %s.", self->target);
    for (guint i = 0; i < options->items->len; i++) {
        CliItem *item = &g_array_index(options->items, CliItem, i);
        if (!item->target && (item->kind == CLI_ITEM_FILE || options->action > CLI_ACTION_DELETE))
            item->target = self->target;
    }
}

static void check_index(Parser *self)
{
    const CliProbeOptions *options = self->options;
    bool builds = g_str_equal(options->index_verb, "build");
    if (!builds && !g_str_equal(options->index_verb, "show") && !g_str_equal(options->index_verb, "clear"))
        refuse(self, CXXPROBE_ERROR_SYNTAX, "--index takes show, build or clear, not '%s'.", options->index_verb);
    if (builds != (self->target || options->pid))
        refuse(self, CXXPROBE_ERROR_SYNTAX, "--index build needs -x or -p, and show and clear take neither.");
    if (options->program.no_cache)
        refuse(self, CXXPROBE_ERROR_SYNTAX, "--index and --no-index exclude each other.");
}

static void finish(Parser *self)
{
    CliProbeOptions *options = self->options;
    if (options->action <= CLI_ACTION_ADD)
        options->action = options->export_path ? CLI_ACTION_EXPORT : CLI_ACTION_ADD;
    if (options->quiet && options->show.verbose)
        refuse(self, CXXPROBE_ERROR_INVALID, "-v and -q exclude each other.");
    check_sources(self);
    check_targets(self);
    if (options->index_verb)
        check_index(self);
    if (self->narrowing->len && (options->action == CLI_ACTION_FUNCTIONS || options->action == CLI_ACTION_VARIABLES))
        add_filter(self, options->filter, self->narrowing->str);
    options->show.filter = options->filter->len ? options->filter->str : NULL;
    options->show.no_inlines = options->resolve.no_inlines;
    /* perf's -D numbers a name that comes twice. For a probe file, -D is a check of what an add would do. */
    options->resolve.force =
        options->change.force || (options->action == CLI_ACTION_DEFINITIONS && !has_item(options, true));
    options->resolve.portable = options->action == CLI_ACTION_EXPORT;
    options->resolve.keep_going = options->action == CLI_ACTION_DELETE;
}

bool cli_probe_options_parse(CliProbeOptions *self, int argc, char **argv, CxxprobeError **error)
{
    *self = (CliProbeOptions){
        .items = g_array_new(false, false, sizeof(CliItem)),
        .targets = g_ptr_array_new(),
        .bare = g_string_new(NULL),
        .filter = g_string_new(NULL),
        .program.size = sizeof self->program,
        .resolve.size = sizeof self->resolve,
        .change.size = sizeof self->change,
    };
    g_autoptr(GString) narrowing = g_string_new(NULL);
    Parser parser = {self, argc, argv, .narrowing = narrowing};
    take_words(&parser);
    if (self->action < CLI_ACTION_HELP)
        finish(&parser);
    *error = parser.error;
    return !parser.error;
}

void cli_probe_options_clear(CliProbeOptions *self)
{
    g_array_unref(self->items);
    g_ptr_array_unref(self->targets);
    g_string_free(self->bare, true);
    g_string_free(self->filter, true);
}
