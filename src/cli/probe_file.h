/* A probe file: a spec on each line, comments, and -x lines that change the target. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef enum CliLineKind {
    CLI_LINE_SPEC,
    CLI_LINE_TARGET,
    CLI_LINE_FAULT, /* its text says what is wrong */
} CliLineKind;

typedef struct CliProbeLine {
    CliLineKind kind;
    size_t number; /* from 1 */
    char *text;
} CliProbeLine;

/* The CliProbeLine for each line that says something. */
GArray *cli_probe_file_parse(const char *text, size_t length);
