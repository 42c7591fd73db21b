#include "cli/addr2line.h"
#include <getopt.h>

/* Option files may name each other, and so themselves. */
#define MAX_OPTION_FILES 100

enum {
    OPTION_DEBUG_FILE = 256,
    OPTION_NO_INDEX,
    OPTION_SYMFS,
};

static const char usage[] = "Usage: cxxprobe addr2line [OPTION...] [ADDRESS...]\n"
                            "Prints the source line of each address, or of each line of standard input.\n"
                            "An address is in hex, as in the file's symbol table, or is SYMBOL[+OFFSET].\n"
                            "\n"
                            "  -e, --exe=FILE          the program, library or debug file (default: a.out)\n"
                            "  -f, --functions         print the function's name first\n"
                            "  -C, --demangle[=STYLE]  demangle it\n"
                            "  -i, --inlines           go on with each function that the code was inlined into\n"
                            "  -a, --addresses         print the address first\n"
                            "  -p, --pretty-print      one line for each frame\n"
                            "  -s, --basenames         leave out folders\n"
                            "  -j, --section=NAME      addresses are offsets in this section\n"
                            "      --debug-file=FILE   take the debug info from this file\n"
                            "      --symfs=DIR         also look for debug files under this folder\n"
                            "      --no-index          neither read nor write the index cache\n"
                            "  -b NAME, -r, -R         accepted for GNU addr2line's sake, and ignored\n"
                            "  @FILE                   read more arguments from FILE\n"
                            "  -h, --help              this text\n"
                            "  -v, --version           the version\n";

static const struct option long_options[] = {
    {"addresses", no_argument, NULL, 'a'},
    {"basenames", no_argument, NULL, 's'},
    {"debug-file", required_argument, NULL, OPTION_DEBUG_FILE},
    {"demangle", optional_argument, NULL, 'C'},
    {"exe", required_argument, NULL, 'e'},
    {"functions", no_argument, NULL, 'f'},
    {"help", no_argument, NULL, 'h'},
    {"inlines", no_argument, NULL, 'i'},
    {"no-index", no_argument, NULL, OPTION_NO_INDEX},
    {"no-recurse-limit", no_argument, NULL, 'r'},
    {"no-recursion-limit", no_argument, NULL, 'r'},
    {"pretty-print", no_argument, NULL, 'p'},
    {"recurse-limit", no_argument, NULL, 'R'},
    {"recursion-limit", no_argument, NULL, 'R'},
    {"section", required_argument, NULL, 'j'},
    {"symfs", required_argument, NULL, OPTION_SYMFS},
    {"target", required_argument, NULL, 'b'},
    {"version", no_argument, NULL, 'v'},
    {0},
};

/* The words of the file that "@FILE" names. NULL if there is no such file: then the argument stands as it is. */
static char **read_option_file(const char *argument, GError **error)
{
    g_autofree char *text = NULL;
    if (argument[0] != '@' || !g_file_get_contents(argument + 1, &text, NULL, NULL))
        return NULL;
    char *start = g_strstrip(g_strdelimit(text, "\r", ' ') + (g_str_has_prefix(text, CLI_BYTE_ORDER_MARK) ? 3 : 0));
    char **words = NULL;
    if (!*start)
        return g_new0(char *, 1);
    g_shell_parse_argv(start, NULL, &words, error);
    return words;
}

static bool add_arguments(GPtrArray *arguments, char *const *words, unsigned *files_left)
{
    for (; *words; words++) {
        g_autoptr(GError) error = NULL;
        g_auto(GStrv) inner = read_option_file(*words, &error);
        if (error || (inner && !(*files_left)--)) {
            cli_message("cxxprobe: %s: %s", *words, error ? error->message : "too many option files");
            return false;
        }
        if (!inner)
            g_ptr_array_add(arguments, g_strdup(*words));
        else if (!add_arguments(arguments, inner, files_left))
            return false;
    }
    return true;
}

static bool set_demangling(CliAddr2lineOptions *self, const char *style)
{
    static const char *const styles[] = {"auto", "gnu-v3", "rust", "none", NULL};
    if (style && !g_strv_contains(styles, style)) {
        cli_message("cxxprobe: unknown demangling style '%s'; there are auto, gnu-v3, rust and none", style);
        return false;
    }
    self->demangle = g_strcmp0(style, "none") != 0;
    return true;
}

static bool apply_option(CliAddr2lineOptions *self, int option)
{
    switch (option) {
    case 'a':
        return self->show_addresses = true;
    case 'f':
        return self->show_functions = true;
    case 'i':
        return self->show_inlines = true;
    case 'p':
        return self->pretty = true;
    case 's':
        return self->basenames = true;
    case OPTION_NO_INDEX:
        return self->no_index = true;
    case 'C':
        return set_demangling(self, optarg);
    case 'e':
        self->exe = optarg;
        return true;
    case OPTION_DEBUG_FILE:
        self->debug_file = optarg;
        return true;
    case OPTION_SYMFS:
        self->symfs = optarg;
        return true;
    case 'j':
        self->section = optarg;
        return true;
    case 'b':
    case 'r':
    case 'R':
        return true;
    case 'h':
    case 'H':
        fputs(usage, stdout);
        return self->is_answered = true;
    case 'v':
    case 'V':
        printf("cxxprobe addr2line %s\n", cxxprobe_version());
        return self->is_answered = true;
    default:
        fputs(usage, stderr);
        return false;
    }
}

bool cli_addr2line_options_parse(CliAddr2lineOptions *self, char **argv)
{
    *self = (CliAddr2lineOptions){.arguments = g_ptr_array_new_null_terminated(0, g_free, true), .exe = "a.out"};
    unsigned files_left = MAX_OPTION_FILES;
    if (!add_arguments(self->arguments, argv, &files_left))
        return false;
    char **words = (char **)self->arguments->pdata;
    while (!self->is_answered) {
        int option = getopt_long((int)self->arguments->len, words, "ab:Ce:fHhij:pRrsVv", long_options, NULL);
        if (option == -1)
            break;
        if (!apply_option(self, option))
            return false;
    }
    self->addresses = words + optind;
    return true;
}

void cli_addr2line_options_clear(CliAddr2lineOptions *self)
{
    g_clear_pointer(&self->arguments, g_ptr_array_unref);
}
