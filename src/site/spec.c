#include "site/spec.h"
#include "base/error.h"
#include "name/outline.h"

#define MARKER_PREFIX "sdt_"

static bool at_end_of_word(const char *at)
{
    return *at == '\0' || g_ascii_isspace(*at);
}

/* The first of @stops, or the first space, that no backslash protects. */
static const char *find_stop(const char *at, const char *stops)
{
    while (!at_end_of_word(at) && !cxp_char_in(*at, stops))
        at += *at == '\\' && at[1] ? 2 : 1;
    return at;
}

/* Returns the character at *@at, and moves past it and its backslash. */
static char take_character(const char **at)
{
    *at += **at == '\\' && (*at)[1];
    return *(*at)++;
}

static char *unescape(const char *at, const char *end)
{
    GString *text = g_string_new(NULL);
    while (at < end)
        g_string_append_c(text, take_character(&at));
    return g_string_free(text, false);
}

static bool at_quote(const char *at)
{
    return *at == '"' || *at == '\'';
}

/* NULL if the quote at @open is never closed. */
static const char *find_closing_quote(const char *open)
{
    const char *at = open + 1;
    while (*at && *at != *open)
        take_character(&at);
    return *at ? at : NULL;
}

static char *take_quoted(const char **at, GError **error)
{
    const char *open = *at, *close = find_closing_quote(open);
    if (!close) {
        cxp_error_set(error, CXXPROBE_ERROR_SYNTAX, "a %c is never closed.", *open);
        return NULL;
    }
    *at = close + 1;
    return unescape(open + 1, close);
}

/* Where a name without quotes ends. It is read as C++ as far as it goes, so that its spaces, colons and operators
 * belong to it, and from there on up to a separator. */
static const char *end_of_name(const char *start)
{
    g_autofree char *plain = unescape(start, start + strlen(start));
    g_auto(CxpOutline) outline = {0};
    CxpSlice rest = cxp_slice(plain);
    const char *at = start;
    if (cxp_outline_take_function(&outline, &rest))
        for (const char *c = plain; c < rest.at; c++)
            take_character(&at);
    for (;; at += 2) {
        at = find_stop(at, ":;@+%");
        if (!g_str_has_prefix(at, "::"))
            return at;
    }
}

static CxpPattern *take_function(const char **at, GError **error)
{
    g_autofree char *name = NULL;
    if (at_quote(*at)) {
        name = take_quoted(at, error);
    } else {
        const char *end = end_of_name(*at);
        name = unescape(*at, end);
        *at = end;
    }
    return name ? cxp_pattern_new(name, error) : NULL;
}

/* A path may have a plus or a percent sign, so those end it only where the rest is an offset or "return". */
static const char *end_of_source(const char *at)
{
    for (;; at++) {
        at = find_stop(at, ":;+%@");
        if (*at == '+' &&
            !(g_ascii_isdigit(at[1]) && at_end_of_word(at + 1 + strspn(at + 1, "0123456789abcdefABCDEFx"))))
            continue;
        if (*at != '%' || g_str_has_prefix(at, "%return"))
            return at;
    }
}

/* Sets *@source to NULL for perf's "FUNC@*", which only says that FUNC is no file. */
static bool take_source(const char **at, char **source, GError **error)
{
    if (*source)
        return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "it names two source files.");
    if (at_quote(*at)) {
        *source = take_quoted(at, error);
    } else {
        const char *end = end_of_source(*at);
        *source = unescape(*at, end);
        *at = end;
    }
    if (!*source)
        return false;
    if (!**source)
        return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "the source file's name is missing.");
    if (strcmp(*source, "*") == 0)
        g_clear_pointer(source, g_free);
    return true;
}

/* A dot or a slash marks a file. In a point a line must follow, since symbols have dots too: f.isra.0. */
static bool at_source(const char *at, bool needs_line)
{
    const char *end = at_quote(at) ? find_closing_quote(at) : find_stop(at, ":;@");
    if (!end)
        return false;
    g_autofree char *word = unescape(at, end);
    end += at_quote(at);
    bool is_name = strpbrk(word, "(<") || strstr(word, "::") || g_str_has_prefix(end, "::") ||
                   g_str_has_suffix(word, "operator/") || g_str_has_suffix(word, "operator/=");
    if (is_name || !strpbrk(word, "./"))
        return false;
    return *end == ':' || *end == ';' || (!needs_line && at_end_of_word(end));
}

static bool take_number(const char **at, const char *what, guint64 limit, guint64 *value, GError **error)
{
    CxpSlice word = cxp_slice_word(cxp_slice(*at));
    bool is_hex = cxp_slice_starts_with(word, "0x") || cxp_slice_starts_with(word, "0X");
    g_autofree char *digits = cxp_slice_copy((CxpSlice){word.at + (is_hex ? 2 : 0), word.end});
    if (!g_ascii_string_to_unsigned(digits, is_hex ? 16 : 10, 0, limit, value, NULL))
        return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "'%.*s' is no %s.", (int)(find_stop(*at, "") - *at), *at, what);
    *at = word.end;
    return true;
}

static bool take_line(const char **at, uint32_t *line, GError **error)
{
    guint64 value;
    if (!take_number(at, "line number", G_MAXINT32, &value, error))
        return false;
    *line = (uint32_t)value;
    return true;
}

static bool check_identifier(const char *name, const char *what, GError **error)
{
    bool is_valid = *name && !g_ascii_isdigit(*name);
    for (const char *c = name; *c; c++)
        is_valid &= g_ascii_isalnum(*c) || *c == '_';
    return is_valid ||
           cxp_fail(error, CXXPROBE_ERROR_SYNTAX,
                    "'%s' is a bad name for %s: it must be a C identifier. The form is GROUP:EVENT=POINT.", name, what);
}

static bool take_event(CxpSpec *self, const char **at, GError **error)
{
    const char *end = *at + strcspn(*at, "=;@+%(<\"'\\ \t");
    g_autofree char *name = g_strndup(*at, (size_t)(end - *at));
    if (*end != '=' || strstr(name, "::") || cxp_slice_is(cxp_slice_word(cxp_slice(name)), "operator"))
        return true;
    const char *colon = strchr(name, ':');
    self->group = colon ? g_strndup(name, (size_t)(colon - name)) : NULL;
    self->event = g_strdup(colon ? colon + 1 : name);
    *at = end + 1;
    return (!colon || check_identifier(self->group, "a group", error)) &&
           check_identifier(self->event, "an event", error);
}

/* "sdt_probe:12" is a line of a function. */
static bool at_marker(const char *at)
{
    const char *colon = find_stop(at, ":@;+%(<");
    return *at == '%' ||
           (g_str_has_prefix(at, MARKER_PREFIX) && *colon == ':' && colon[1] != ':' && !g_ascii_isdigit(colon[1]));
}

static bool take_marker(CxpSpec *self, const char **at, GError **error)
{
    const char *start = *at + (**at == '%'), *end = find_stop(start, ":@");
    if (*end == ':') {
        start += g_str_has_prefix(start, MARKER_PREFIX) ? strlen(MARKER_PREFIX) : 0;
        self->provider = unescape(start, end);
        start = end + 1;
        end = find_stop(start, "@");
    }
    self->kind = CXP_POINT_MARKER;
    self->marker = unescape(start, end);
    *at = find_stop(end, "");
    if (*end == '@')
        self->marker_file = unescape(end + 1, *at);
    if (!*self->marker || (self->provider && !*self->provider))
        return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "a marker is written %%sdt_PROVIDER:NAME or %%NAME.");
    return true;
}

static bool take_offset(CxpSpec *self, const char **at, CxpPointKind kind, GError **error)
{
    self->kind = kind;
    return take_number(at, "offset", G_MAXUINT64, &self->offset, error);
}

static bool take_line_pattern(CxpSpec *self, const char **at, GError **error)
{
    self->kind = CXP_POINT_LINE_PATTERN;
    const char *end = find_stop(*at, "");
    self->line_pattern = g_strndup(*at, (size_t)(end - *at));
    *at = end;
    return *self->line_pattern || cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "the pattern after ';' is missing.");
}

/* What follows one of : + ; and %. */
static bool take_position(CxpSpec *self, const char **at, GError **error)
{
    char sign = *(*at)++;
    if (sign == ';')
        return take_line_pattern(self, at, error);
    if (sign == '+')
        return take_offset(self, at, CXP_POINT_OFFSET, error);
    if (sign == ':') {
        self->kind = self->function ? CXP_POINT_FUNCTION_LINE : CXP_POINT_SOURCE_LINE;
        return take_line(at, &self->line, error);
    }
    if (!cxp_slice_is(cxp_slice_word(cxp_slice(*at)), "return"))
        return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "only 'return' can follow '%%'.");
    self->kind = CXP_POINT_RETURN;
    *at += strlen("return");
    return true;
}

static bool take_suffixes(CxpSpec *self, const char **at, GError **error)
{
    while (cxp_char_in(**at, "@:+;%")) {
        if (**at == '@') {
            /* A symbol's version, memcpy@@GLIBC_2.14, stands where a file does. */
            *at += (*at)[1] == '@' ? 2 : 1;
            if (!take_source(at, &self->source, error))
                return false;
        } else if (self->kind != CXP_POINT_ENTRY) {
            return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "only one of :LINE, +OFFSET, ;PATTERN and %%return fits.");
        } else if (!take_position(self, at, error)) {
            return false;
        }
    }
    if (self->kind == CXP_POINT_FUNCTION_LINE && self->line == 0)
        self->kind = CXP_POINT_ENTRY;
    if (self->function)
        return true;
    if (!self->source || (self->kind != CXP_POINT_SOURCE_LINE && self->kind != CXP_POINT_LINE_PATTERN))
        return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "it needs a function, or a file with :LINE or ;PATTERN.");
    if (self->kind == CXP_POINT_SOURCE_LINE && self->line == 0)
        return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "a file's lines are counted from 1.");
    return true;
}

static bool take_point(CxpSpec *self, const char **at, GError **error)
{
    if (at_end_of_word(*at))
        return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "the probe point is missing.");
    if (at_marker(*at))
        return take_marker(self, at, error);
    if (at_source(*at, true)) {
        if (!take_source(at, &self->source, error))
            return false;
    } else if (g_ascii_strncasecmp(*at, "0x", 2) == 0) {
        if (!take_offset(self, at, CXP_POINT_FILE_OFFSET, error))
            return false;
        return at_end_of_word(*at) ||
               cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "a file offset takes no suffix: name the function instead.");
    } else if (**at != '@') {
        self->function = take_function(at, error);
        if (!self->function)
            return false;
    }
    return take_suffixes(self, at, error);
}

/* A space within the kernel's immediate string, \"a b", does not end the word. */
static const char *end_of_argument(const char *at)
{
    for (; !at_end_of_word(at); at++) {
        const char *close = *at == '"' ? strchr(at + 1, '"') : NULL;
        at = close ? close : at;
    }
    return at;
}

static void split_arguments(CxpSpec *self, const char *text)
{
    GPtrArray *words = g_ptr_array_new();
    for (CxpSlice rest = cxp_slice_trim(cxp_slice(text)); rest.at < rest.end; cxp_slice_skip_spaces(&rest)) {
        const char *end = end_of_argument(rest.at);
        g_ptr_array_add(words, cxp_slice_copy((CxpSlice){rest.at, end}));
        rest.at = end;
    }
    self->argument_count = words->len;
    g_ptr_array_add(words, NULL);
    self->arguments = (char **)g_ptr_array_free(words, false);
}

static bool read_spec(CxpSpec *self, GError **error)
{
    const char *at = self->text;
    if (!take_event(self, &at, error))
        return false;
    const char *point = at;
    if (!take_point(self, &at, error))
        return false;
    if (!at_end_of_word(at))
        return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "unexpected '%.40s'.", at);
    self->point = g_strndup(point, (size_t)(at - point));
    split_arguments(self, at);
    return true;
}

CxpSpec *cxp_spec_parse(const char *text, GError **error)
{
    g_autoptr(CxpSpec) self = g_new0(CxpSpec, 1);
    self->text = g_strstrip(g_strdup(text));
    if (read_spec(self, error))
        return g_steal_pointer(&self);
    g_prefix_error(error, "Semantic error in '%.200s': ", self->text);
    return NULL;
}

void cxp_spec_free(CxpSpec *self)
{
    if (!self)
        return;
    g_free(self->text);
    g_free(self->point);
    g_free(self->group);
    g_free(self->event);
    cxp_pattern_free(self->function);
    g_free(self->source);
    g_free(self->line_pattern);
    g_free(self->provider);
    g_free(self->marker);
    g_free(self->marker_file);
    g_strfreev(self->arguments);
    g_free(self);
}

/* N, N+COUNT or N-M. */
static bool take_lines(CxpLineRange *self, const char **at, GError **error)
{
    if (!take_line(at, &self->first, error))
        return false;
    if (!cxp_char_in(**at, "+-"))
        return true;
    bool is_count = *(*at)++ == '+';
    uint32_t number;
    if (!take_line(at, &number, error))
        return false;
    if (is_count ? number == 0 : number < self->first)
        return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "the range ends before it starts.");
    self->last = is_count ? self->first + number - 1 : number;
    return true;
}

static bool read_line_range(CxpLineRange *self, const char *at, GError **error)
{
    if (at_source(at, false)) {
        if (!take_source(&at, &self->source, error))
            return false;
    } else if (*at != '@') {
        self->function = take_function(&at, error);
        if (!self->function)
            return false;
    }
    for (bool has_lines = false; *at == '@' || (*at == ':' && !has_lines);) {
        bool is_lines = *at++ == ':';
        if (!(is_lines ? take_lines(self, &at, error) : take_source(&at, &self->source, error)))
            return false;
        has_lines |= is_lines;
    }
    if (*at)
        return cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "unexpected '%.40s'.", at);
    return self->function || self->source || cxp_fail(error, CXXPROBE_ERROR_SYNTAX, "it needs a function or a file.");
}

CxpLineRange *cxp_line_range_parse(const char *text, GError **error)
{
    g_autofree char *stripped = g_strstrip(g_strdup(text));
    g_autoptr(CxpLineRange) self = g_new0(CxpLineRange, 1);
    self->last = CXP_LAST_LINE;
    if (read_line_range(self, stripped, error))
        return g_steal_pointer(&self);
    g_prefix_error(error, "Semantic error in '%.200s': ", stripped);
    return NULL;
}

void cxp_line_range_free(CxpLineRange *self)
{
    if (!self)
        return;
    cxp_pattern_free(self->function);
    g_free(self->source);
    g_free(self);
}
