#include "cli/probe_file.h"
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void line_clear(gpointer data)
{
    g_free(((CliProbeLine *)data)->text);
}

static void add_line(GArray *lines, CliLineKind kind, size_t number, const char *text)
{
    g_array_append_vals(lines, &(CliProbeLine){kind, number, g_strdup(text)}, 1);
}

/* A comment starts a word: the # of {lambda()#1} or of job#7/app is none. */
static char *without_comment(char *line)
{
    for (char *mark = strchr(line, '#'); mark; mark = strchr(mark + 1, '#')) {
        if (mark == line || g_ascii_isspace(mark[-1])) {
            *mark = '\0';
            break;
        }
    }
    return g_strstrip(line);
}

static size_t count_blanks(const char *text)
{
    return strspn(text, " \t\v\f");
}

/* The path is the rest of the line, spaces and all, or what stands between quotes. It is taken from @typed, which is
 * @rest with its no-break spaces. */
static void read_target(GArray *lines, size_t number, char *rest, const char *typed)
{
    typed += count_blanks(rest);
    rest += count_blanks(rest);
    bool is_quoted = *rest == '"' || *rest == '\'';
    char *end = is_quoted ? strchr(rest + 1, *rest) : NULL;
    if (is_quoted && (!end || *without_comment(end + 1))) {
        add_line(lines, CLI_LINE_FAULT, number, "a quoted path must end in a quote, and end the line");
        return;
    }
    g_autofree char *path =
        is_quoted ? g_strndup(typed + 1, (gsize)(end - rest - 1)) : g_strndup(typed, strlen(without_comment(rest)));
    add_line(lines, *path ? CLI_LINE_TARGET : CLI_LINE_FAULT, number, *path ? path : "-x needs a target");
}

static void read_line(GArray *lines, size_t number, const char *typed)
{
    /* On any line, since files get joined with cat. */
    if (g_str_has_prefix(typed, BYTE_ORDER_MARK))
        typed += strlen(BYTE_ORDER_MARK);
    g_autofree char *plain = g_strdup(typed);
    /* Specs get pasted from web pages. */
    for (char *at = plain; (at = strstr(at, NO_BREAK_SPACE));)
        at[0] = at[1] = ' ';
    char *line = plain + count_blanks(plain);
    if (g_str_has_prefix(line, "-x") && (!line[2] || g_ascii_isspace(line[2])))
        read_target(lines, number, line + 2, typed + (line + 2 - plain));
    else if (*line == '-')
        add_line(lines, CLI_LINE_FAULT, number, "a line holds a spec or '-x TARGET', and no other option");
    else if (g_str_has_prefix(line, "cxxprobe-export "))
        add_line(lines, CLI_LINE_FAULT, number, "this is a file that --export wrote: read it with --import");
    else if (*without_comment(line))
        add_line(lines, CLI_LINE_SPEC, number, line);
}

GArray *cli_probe_file_parse(const char *text, size_t length)
{
    GArray *lines = g_array_new(false, false, sizeof(CliProbeLine));
    g_array_set_clear_func(lines, line_clear);
    if (length && memchr(text, '\0', length)) {
        add_line(lines, CLI_LINE_FAULT, 1, "this is not plain text (if it is UTF-16, save it as UTF-8)");
        return lines;
    }
    g_autoptr(GString) copy = g_string_new_len(text, (gssize)length);
    size_t number = 0;
    for (char *line = copy->str; line && *line;) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
        *end = '\0';
        read_line(lines, ++number, line);
        line = next;
    }
    return lines;
}
