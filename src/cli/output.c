#include "cli/output.h"
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define BLOCK_BYTES 32
#define ERASE_LINE "\r\033[K"

/* Unicode's embeddings, overrides and isolates can turn the rest of a line round. */
static bool sets_direction(gunichar character)
{
    return (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

/* The length of the character at @at if a terminal only shows it, else 0. */
static size_t printable_length(const char *at, const char *end)
{
    if (g_ascii_isprint(*at) || *at == '\t')
        return 1;
    gunichar character = g_utf8_get_char_validated(at, end - at);
    bool is_printable = g_unichar_validate(character) && !g_unichar_iscntrl(character) && !sets_direction(character);
    return is_printable ? (size_t)(g_utf8_next_char(at) - at) : 0;
}

/* It has no branch, so the compiler tests all the bytes at once. */
static bool is_plain_block(const char *at)
{
    unsigned char is_odd = 0;
    for (size_t i = 0; i < BLOCK_BYTES; i++)
        is_odd |= (unsigned char)(at[i] - ' ') > '~' - ' ';
    return !is_odd;
}

static const char *skip_printable(const char *at, const char *end)
{
    while (end - at >= BLOCK_BYTES && is_plain_block(at))
        at += BLOCK_BYTES;
    for (size_t length; at < end && (length = printable_length(at, end));)
        at += length;
    return at;
}

void cli_append_text(GString *out, const char *text, size_t length)
{
    for (const char *end = text + length; text < end;) {
        const char *stop = skip_printable(text, end);
        g_string_append_len(out, text, stop - text);
        if (stop < end)
            g_string_append_printf(out, "\\x%02x", (unsigned char)*stop++);
        text = stop;
    }
}

void cli_append_string(GString *out, const char *text)
{
    cli_append_text(out, text, strlen(text));
}

void cli_append_number(GString *out, uint64_t number, unsigned base, int width, char padding)
{
    char digits[sizeof "18446744073709551615"], *end = digits + sizeof digits, *first = end;
    do
        *--first = "0123456789abcdef"[number % base];
    while (number /= base);
    while (end - first < width && first > digits)
        *--first = padding;
    g_string_append_len(out, first, end - first);
}

void cli_put_text(FILE *stream, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        const char *stop = skip_printable(text, end);
        fwrite(text, 1, stop - text, stream);
        if (stop < end)
            fprintf(stream, "\\x%02x", (unsigned char)*stop++);
        text = stop;
    }
}

void cli_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(GString) out = g_string_new(NULL);
    const char *line = text;
    do {
        size_t length = strcspn(line, "\n");
        cli_append_text(out, line, length);
        g_string_append_c(out, '\n');
        line += length;
    } while (*line++);
    fputs(out->str, stderr);
}

static void print_note(void *data G_GNUC_UNUSED, CxxprobeNoteLevel level, const char *text)
{
    cli_message("%s%s", level == CXXPROBE_NOTE_WARNING ? "Warning: " : "", text);
}

static void append_bar(GString *out, double share)
{
    static const char full[] = "####################";
    int width = sizeof full - 1;
    g_string_append_printf(out, ": %3.0f%% [%-*.*s]\r", 100 * share, width, (int)(share * width), full);
}

static void print_progress(void *data G_GNUC_UNUSED, const char *what, uint64_t done, uint64_t total)
{
    g_autoptr(GString) out = g_string_new(ERASE_LINE);
    if (done != total) {
        cli_append_string(out, what);
        if (total)
            append_bar(out, (double)MIN(done, total) / (double)total);
        else
            g_string_append_printf(out, ": %" PRIu64 "\r", done);
    }
    fputs(out->str, stderr);
}

CxxprobeListener cli_listener(CliVerbosity verbosity)
{
    if (verbosity == CLI_QUIET)
        return (CxxprobeListener){0};
    return (CxxprobeListener){
        .note = print_note,
        .progress = isatty(STDERR_FILENO) ? print_progress : NULL,
        .wants_trace = verbosity == CLI_VERBOSE,
    };
}

/* perf exits with a negated errno, cut to a byte. */
int cli_exit_status(CxxprobeErrorCode code)
{
    switch (code) {
    case CXXPROBE_ERROR_NO_FILE:
    case CXXPROBE_ERROR_SYNTAX:
        return CLI_EXIT_USAGE;
    case CXXPROBE_ERROR_INTERRUPTED:
        return 130;
    case CXXPROBE_ERROR_UNSUPPORTED:
        return 161;
    case CXXPROBE_ERROR_MALFORMED:
    case CXXPROBE_ERROR_INVALID:
    case CXXPROBE_ERROR_AMBIGUOUS:
    case CXXPROBE_ERROR_KERNEL:
        return CLI_EXIT_INVALID;
    case CXXPROBE_ERROR_EXISTS:
        return 239;
    case CXXPROBE_ERROR_PERMISSION:
        return 243;
    case CXXPROBE_ERROR_ABSENT:
    case CXXPROBE_ERROR_LIMIT:
    case CXXPROBE_ERROR_BUSY:
        return 254;
    case CXXPROBE_ERROR_SYSTEM:
        break;
    }
    return 255;
}

int cli_report_error(const CxxprobeError *error)
{
    cli_message("cxxprobe: %s", error->message);
    return cli_exit_status(error->code);
}

bool cli_fail(CxxprobeError **error, CxxprobeErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *error = g_new(CxxprobeError, 1);
    **error = (CxxprobeError){code, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    return false;
}

json_object *cli_json_string(const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_object_new_string(valid);
}

json_object *cli_json_hex(uint64_t number)
{
    char text[sizeof "0xffffffffffffffff"];
    snprintf(text, sizeof text, "0x%" PRIx64, number);
    return json_object_new_string(text);
}

const char *cli_json_text(json_object *value)
{
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}
