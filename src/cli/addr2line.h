/* The command line of `cxxprobe addr2line`, which is GNU addr2line's. */
#pragma once
#include "cli/output.h"

#define CLI_BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct CliAddr2lineOptions {
    GPtrArray *arguments; /* with each @FILE expanded; it owns the strings below */
    char **addresses;     /* ends in NULL */
    const char *exe, *section, *debug_file, *symfs;
    bool show_addresses, show_functions, show_inlines, demangle, basenames, pretty, no_index;
    bool is_answered; /* by --help or --version */
} CliAddr2lineOptions;

/* Prints what is wrong, if it returns false. Clear @self either way. */
bool cli_addr2line_options_parse(CliAddr2lineOptions *self, char **argv);
void cli_addr2line_options_clear(CliAddr2lineOptions *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CliAddr2lineOptions, cli_addr2line_options_clear)
