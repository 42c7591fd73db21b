/* What every command needs to talk to its user: messages, notes and progress, and text that stays text. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>
#include <json.h>
#include <stdio.h>

#define CLI_NANOSECONDS UINT64_C(1000000000)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeError, cxxprobe_error_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeProgram, cxxprobe_program_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

#define CLI_JSON_VERSION 1
#define CLI_EXIT_USAGE 129
#define CLI_EXIT_INVALID 234

typedef enum CliVerbosity {
    CLI_QUIET = -1,
    CLI_NORMAL,
    CLI_VERBOSE,
} CliVerbosity;

/* Prints notes on stderr, and progress if that is a terminal. */
CxxprobeListener cli_listener(CliVerbosity verbosity);

/* Prints a message and a newline on stderr. Control characters other than newline and tab are escaped. */
void cli_message(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The status with which perf probe exits for such an error. */
int cli_exit_status(CxxprobeErrorCode code);
/* Prints "cxxprobe: MESSAGE", and returns the error's exit status. */
int cli_report_error(const CxxprobeError *error);
/* An error of the command's own making, for cxxprobe_error_free(). Returns false. */
bool cli_fail(CxxprobeError **error, CxxprobeErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Names and paths come from other people's files. These write control characters, and bytes that are not UTF-8,
 * as \xNN. A tab is left as it is. */
void cli_append_text(GString *out, const char *text, size_t length);
void cli_append_string(GString *out, const char *text);
void cli_put_text(FILE *stream, const char *text);
/* In base 10 or 16, for output so long that printf() would be much of its time. */
void cli_append_number(GString *out, uint64_t number, unsigned base, int width, char padding);

/* A JSON string, with U+FFFD for each byte that is not UTF-8. NULL gives JSON's null. */
json_object *cli_json_string(const char *text);
/* An address or an offset, as the string "0x1f": JSON's numbers lose bits above 2^53. */
json_object *cli_json_hex(uint64_t number);
/* @value on one line. The text belongs to it. */
const char *cli_json_text(json_object *value);
