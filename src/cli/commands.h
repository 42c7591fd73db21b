/* The commands that main() hands over to, and the actions of the probe command that have files of their own. */
#pragma once
#include "cli/output.h"

/* Each returns the exit status. @argv[0] is the command's name. main() flushes stdout, and reports a failure to. */
int cli_probe(int argc, char **argv);
int cli_addr2line(int argc, char **argv);
int cli_script(int argc, char **argv);
int cli_report(int argc, char **argv);
int cli_trace(int argc, char **argv);

typedef struct CliShowOptions {
    const char *source_dir; /* -s, or NULL */
    const char *filter;     /* every --filter, joined with |; or NULL */
    bool externs, ranges, no_inlines, no_demangle, verbose;
    json_object *results; /* with --json, the array to append objects to; nothing is printed then */
} CliShowOptions;

/* -F, -L and -V for one program. They print on stdout, and leave errors to the caller. */
bool cli_show_functions(CxxprobeProgram *program, const char *filter, const CliShowOptions *options,
                        CxxprobeError **error);
bool cli_show_lines(CxxprobeProgram *program, const char *range, const CliShowOptions *options, CxxprobeError **error);
bool cli_show_variables(CxxprobeProgram *program, const char *point, const CliShowOptions *options,
                        CxxprobeError **error);

/* --index show. @results is as in CliShowOptions. */
bool cli_show_index(json_object *results, CxxprobeError **error);
