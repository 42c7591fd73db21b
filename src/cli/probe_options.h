/* The command line of the probe command: perf probe's, and more. */
#pragma once
#include "cli/commands.h"

typedef enum CliAction {
    CLI_ACTION_NONE,
    CLI_ACTION_ADD,
    CLI_ACTION_DEFINITIONS,
    CLI_ACTION_EXPORT,
    CLI_ACTION_DELETE,
    CLI_ACTION_PRUNE,
    CLI_ACTION_LIST,
    CLI_ACTION_FUNCTIONS,
    CLI_ACTION_LINES,
    CLI_ACTION_VARIABLES,
    CLI_ACTION_INDEX,
    CLI_ACTION_HELP,
    CLI_ACTION_VERSION,
} CliAction;

typedef enum CliItemKind {
    CLI_ITEM_OPTION, /* the argument of -a, -D, -L or -V */
    CLI_ITEM_BARE,   /* the words after the options, as one spec */
    CLI_ITEM_FILE,   /* --from */
} CliItemKind;

typedef struct CliItem {
    CliItemKind kind;
    const char *text;
    const char *target; /* the -x before it, or NULL */
} CliItem;

/* Strings point into argv, or into @bare. */
typedef struct CliProbeOptions {
    CliAction action;
    GArray *items;      /* CliItem */
    GPtrArray *targets; /* each -x */
    GString *bare;
    GString *filter; /* those of -l, -d, --prune, -F and --filter, joined with | */
    const char *import_path, *export_path;
    const char *index_verb;
    int pid, namespace_pid;
    bool json, quiet;
    CxxprobeProgramOptions program;
    CxxprobeResolveOptions resolve;
    CxxprobeChangeOptions change;
    CliShowOptions show;
} CliProbeOptions;

/* @self is to be cleared even on failure, and then still says whether JSON is wanted. */
bool cli_probe_options_parse(CliProbeOptions *self, int argc, char **argv, CxxprobeError **error);
void cli_probe_options_clear(CliProbeOptions *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CliProbeOptions, cli_probe_options_clear)

void cli_probe_print_help(void);
