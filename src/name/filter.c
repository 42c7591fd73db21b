#include "name/filter.h"
#include "base/error.h"
#include "name/demangle.h"
#include "name/glob.h"
#include "name/pattern.h"
#include "name/token.h"

#define MAX_NESTING 64

typedef enum FilterKind {
    FILTER_GLOB,
    FILTER_ALL,
    FILTER_ANY,
} FilterKind;

struct CxpFilter {
    FilterKind kind;
    bool is_negated;
    char *glob;
    CxpPattern *pattern; /* the glob as a probe point, if it is one */
    char *clue;          /* see cxp_demangle_clue() */
    GPtrArray *operands; /* CxpFilter */
};

static CxpFilter *take_list(CxpSlice *text, FilterKind kind, unsigned depth, GError **error);

void cxp_filter_free(CxpFilter *self)
{
    if (!self)
        return;
    g_free(self->glob);
    cxp_pattern_free(self->pattern);
    g_free(self->clue);
    g_clear_pointer(&self->operands, g_ptr_array_unref);
    g_free(self);
}

/* Within a C++ name the filter's signs stand for themselves: "operator&", "f<int&>", "f()::{lambda()#1}". */
static void skip_glob(CxpSlice *text)
{
    while (text->at < text->end && !cxp_char_in(*text->at, "!&|)")) {
        CxpSlice word = cxp_slice_word(*text);
        size_t class_length = cxp_glob_class_length(*text);
        if (word.at != word.end) {
            text->at = word.end;
            if (cxp_slice_is(word, "operator"))
                cxp_take_operator(text);
        } else if (class_length) {
            text->at += class_length;
        } else if (!cxp_take_group(text, NULL)) {
            text->at += *text->at == '\\' && cxp_slice_length(*text) > 1 ? 2 : 1;
        }
    }
}

static CxpFilter *take_glob(CxpSlice *text, GError **error)
{
    CxpSlice rest = {text->at, text->at + MIN(cxp_slice_length(*text), CXP_MAX_GLOB_BYTES + 1)};
    skip_glob(&rest);
    g_autofree char *glob = cxp_slice_copy((CxpSlice){text->at, rest.at});
    if (!cxp_glob_check(glob, error))
        return NULL;
    if (!*g_strstrip(glob)) {
        cxp_error_set(error, CXXPROBE_ERROR_SYNTAX, "a pattern is missing");
        return NULL;
    }
    text->at = rest.at;
    CxpFilter *self = g_new0(CxpFilter, 1);
    self->glob = g_steal_pointer(&glob);
    self->pattern = cxp_pattern_new(self->glob, NULL);
    /* The types in brackets may be spelled in other ways. */
    self->clue = cxp_slice_copy(cxp_demangle_clue((CxpSlice){self->glob, self->glob + strcspn(self->glob, "<( ")}));
    return self;
}

static CxpFilter *take_parenthesised(CxpSlice *text, unsigned depth, GError **error)
{
    if (depth == MAX_NESTING) {
        cxp_error_set(error, CXXPROBE_ERROR_LIMIT, "parentheses are nested more than %d deep", MAX_NESTING);
        return NULL;
    }
    g_autoptr(CxpFilter) self = take_list(text, FILTER_ANY, depth + 1, error);
    if (self && !cxp_slice_take(text, ")")) {
        cxp_error_set(error, CXXPROBE_ERROR_SYNTAX, "a ')' is missing");
        return NULL;
    }
    return g_steal_pointer(&self);
}

static CxpFilter *take_operand(CxpSlice *text, unsigned depth, GError **error)
{
    bool is_negated = false;
    while (cxp_slice_take(text, "!"))
        is_negated = !is_negated;
    cxp_slice_skip_spaces(text);
    bool is_group = !cxp_slice_starts_with(*text, "(anonymous namespace)") && cxp_slice_take(text, "(");
    CxpFilter *self = is_group ? take_parenthesised(text, depth, error) : take_glob(text, error);
    if (self)
        self->is_negated = is_negated;
    return self;
}

/* `&` binds more tightly than `|`. */
static CxpFilter *take_list(CxpSlice *text, FilterKind kind, unsigned depth, GError **error)
{
    g_autoptr(CxpFilter) self = g_new0(CxpFilter, 1);
    self->kind = kind;
    self->operands = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_filter_free);
    do {
        CxpFilter *operand =
            kind == FILTER_ANY ? take_list(text, FILTER_ALL, depth, error) : take_operand(text, depth, error);
        if (!operand)
            return NULL;
        g_ptr_array_add(self->operands, operand);
    } while (cxp_slice_take(text, kind == FILTER_ANY ? "|" : "&"));
    return g_steal_pointer(&self);
}

CxpFilter *cxp_filter_new(const char *text, GError **error)
{
    CxpSlice rest = cxp_slice_trim(cxp_slice(text));
    g_autoptr(CxpFilter) self = take_list(&rest, FILTER_ANY, 0, error);
    if (self && rest.at == rest.end)
        return g_steal_pointer(&self);
    if (self)
        cxp_error_set(error, CXXPROBE_ERROR_SYNTAX, "unexpected '%c'", cxp_slice_peek(cxp_slice_trim(rest), 0));
    g_prefix_error(error, "Cannot read the filter '%.200s': ", text);
    return NULL;
}

/* A name as it was listed matches itself, whatever brackets it has. */
static bool glob_matches(const char *glob, const char *name)
{
    return name && (cxp_glob_matches(glob, name) || strcmp(glob, name) == 0);
}

typedef bool (*GlobTest)(const CxpFilter *glob, const char *name, const char *other_name);

static bool evaluate(const CxpFilter *self, GlobTest test, const char *name, const char *other_name)
{
    if (self->kind == FILTER_GLOB)
        return test(self, name, other_name) != self->is_negated;
    bool decisive = self->kind == FILTER_ANY;
    for (guint i = 0; i < self->operands->len; i++)
        if (evaluate(self->operands->pdata[i], test, name, other_name) == decisive)
            return decisive != self->is_negated;
    return decisive == self->is_negated;
}

static bool matches_either(const CxpFilter *glob, const char *name, const char *other_name)
{
    return glob_matches(glob->glob, name) || glob_matches(glob->glob, other_name);
}

bool cxp_filter_matches(const CxpFilter *self, const char *name, const char *other_name)
{
    return evaluate(self, matches_either, name, other_name);
}

static bool matches_function(const CxpFilter *glob, const char *name, const char *other_name G_GNUC_UNUSED)
{
    return strstr(name, glob->clue) &&
           (glob_matches(glob->glob, name) || (glob->pattern && cxp_pattern_matches_signature(glob->pattern, name)));
}

bool cxp_filter_matches_function(const CxpFilter *self, const char *name)
{
    return evaluate(self, matches_function, name, NULL);
}

bool cxp_filter_may_match_symbol(const CxpFilter *self, const char *symbol)
{
    if (self->is_negated)
        return true;
    if (self->kind == FILTER_GLOB)
        return strstr(symbol, self->clue);
    bool decisive = self->kind == FILTER_ANY;
    for (guint i = 0; i < self->operands->len; i++)
        if (cxp_filter_may_match_symbol(self->operands->pdata[i], symbol) == decisive)
            return decisive;
    return !decisive;
}
