#include "value/argument.h"
#include "base/error.h"
#include <errno.h>

/* GCC names the members of a parameter pack args#0, args#1. */
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_$#"
#define MAX_ACCESSES 64

bool cxp_argument_take_number(const char **text, int64_t *number)
{
    bool is_negative = **text == '-';
    const char *digits = *text + (is_negative || **text == '+');
    if (!g_ascii_isdigit(*digits))
        return false;
    char *end = NULL;
    uint64_t magnitude = g_ascii_strtoull(digits, &end, 0);
    *number = (int64_t)(is_negative ? -magnitude : magnitude);
    *text = end;
    return errno != ERANGE;
}

bool cxp_argument_take(const char **text, const char *start)
{
    bool is_there = g_str_has_prefix(*text, start);
    *text += is_there ? strlen(start) : 0;
    return is_there;
}

bool cxp_argument_take_between(const char **text, int64_t least, int64_t most, int64_t *number)
{
    return g_ascii_isdigit(**text) && cxp_argument_take_number(text, number) && *number >= least && *number <= most;
}

static bool take_width(const char **text, uint8_t *size)
{
    int64_t bits = 0;
    if (!cxp_argument_take_between(text, 8, 64, &bits) || (bits & (bits - 1)))
        return false;
    *size = (uint8_t)(bits / 8);
    return true;
}

static bool take_bitfield(const char **text, CxpCast *cast)
{
    int64_t bits = 0, offset = 0;
    if (!cxp_argument_take_between(text, 1, 64, &bits) || !cxp_argument_take(text, "@") ||
        !cxp_argument_take_between(text, 0, 63, &offset) || !cxp_argument_take(text, "/") ||
        !take_width(text, &cast->size))
        return false;
    cast->kind = CXP_VALUE_UNSIGNED;
    cast->bit_size = (uint8_t)bits;
    cast->bit_offset = (uint8_t)offset;
    return bits + offset <= cast->size * INT64_C(8);
}

static bool take_type(const char **text, CxpCast *cast)
{
    if (cxp_argument_take(text, "string") || cxp_argument_take(text, "ustring")) {
        cast->kind = CXP_VALUE_STRING;
        return true;
    }
    if (cxp_argument_take(text, "char")) {
        cast->kind = CXP_VALUE_CHAR;
        cast->size = 1;
        return true;
    }
    if (cxp_argument_take(text, "b"))
        return take_bitfield(text, cast);
    cast->kind = **text == 's' ? CXP_VALUE_SIGNED : **text == 'u' ? CXP_VALUE_UNSIGNED : CXP_VALUE_HEX;
    return (cxp_argument_take(text, "s") || cxp_argument_take(text, "u") || cxp_argument_take(text, "x")) &&
           (!g_ascii_isdigit(**text) || take_width(text, &cast->size));
}

static bool parse_cast(const char *text, CxpCast *cast, GError **error)
{
    const char *at = text;
    int64_t count = 0;
    if (!take_type(&at, cast) ||
        (cxp_argument_take(&at, "[") &&
         (cast->bit_size || !cxp_argument_take_between(&at, 1, CXP_MAX_ELEMENTS, &count) ||
          !cxp_argument_take(&at, "]"))) ||
        *at)
        return cxp_fail(error, CXXPROBE_ERROR_INVALID,
                        "'%s' is no type. There are s, u and x, with or without 8, 16, 32 or 64; char; string; any of "
                        "these as an array, up to [%d]; and bWIDTH@OFFSET/SIZE.",
                        text, CXP_MAX_ELEMENTS);
    cast->count = (uint32_t)count;
    cast->is_given = true;
    return true;
}

/* The last colon that is not half of a "::". */
static char *find_cast(char *text)
{
    char *colon = strrchr(text, ':');
    return colon && colon > text && colon[-1] != ':' ? colon : NULL;
}

/* A name with its scopes, and their template arguments. */
static char *take_name(const char **text)
{
    const char *start = *text, *at = start;
    for (unsigned depth = 0; *at; at++) {
        if (*at == '<' || (*at == '>' && depth))
            depth += *at == '<' ? 1 : -1;
        else if (at[0] == ':' && at[1] == ':')
            at++;
        else if (!depth && !strchr(NAME_CHARACTERS, *at) && (unsigned char)*at < 0x80)
            break;
    }
    if (at == start || g_ascii_isdigit(*start) || at[-1] == ':')
        return NULL;
    *text = at;
    return g_strndup(start, (size_t)(at - start));
}

static bool take_access(const char **text, CxpAccess *access)
{
    if (cxp_argument_take(text, "[")) {
        access->kind = CXP_ACCESS_INDEX;
        return cxp_argument_take_number(text, &access->index) && cxp_argument_take(text, "]");
    }
    access->kind = **text == '.' ? CXP_ACCESS_DOT : CXP_ACCESS_ARROW;
    return (cxp_argument_take(text, ".") || cxp_argument_take(text, "->")) && (access->member = take_name(text));
}

static bool parse_path(CxpArgument *self, GError **error)
{
    const char *at = self->expression;
    bool has_star = cxp_argument_take(&at, "*"), is_valid = (self->root = take_name(&at));
    while (is_valid && *at && self->accesses->len < MAX_ACCESSES) {
        CxpAccess access = {0};
        is_valid = take_access(&at, &access);
        g_array_append_val(self->accesses, access);
    }
    if (has_star)
        g_array_append_vals(self->accesses, &(CxpAccess){.kind = CXP_ACCESS_INDEX, .is_star = true}, 1);
    if (*at == '(')
        return cxp_fail(error, CXXPROBE_ERROR_INVALID,
                        "'%s' calls a function, which a probe cannot do. Name the member that it returns.",
                        self->expression);
    return (is_valid && !*at) ||
           cxp_fail(error, CXXPROBE_ERROR_SYNTAX,
                    "Semantic error: cannot read the argument '%s'. It is a name, followed by up to %d of .MEMBER, "
                    "->MEMBER and [NUMBER].",
                    self->expression, MAX_ACCESSES);
}

static CxpArgumentKind kind_of(const char *expression)
{
    if (g_str_equal(expression, "$params"))
        return CXP_ARGUMENT_PARAMETERS;
    if (g_str_equal(expression, "$vars"))
        return CXP_ARGUMENT_LOCALS;
    if (g_ascii_strcasecmp(expression, "$comm") == 0)
        return CXP_ARGUMENT_THREAD_NAME;
    const char *root = expression + (*expression == '*');
    if (cxp_argument_take(&root, "$retval") && !g_ascii_isalnum(*root) && *root != '_')
        return CXP_ARGUMENT_RESULT;
    return *expression && strchr("$%@+-\\", *expression) ? CXP_ARGUMENT_RAW : CXP_ARGUMENT_VARIABLE;
}

static const char *without_scopes(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

/* perf's: the last member; a bare variable with its cast; and for the rest the kernel's. */
static char *default_name(const CxpArgument *self, const char *cast, size_t position)
{
    for (guint i = self->accesses->len; i-- > 0;)
        if (g_array_index(self->accesses, CxpAccess, i).member)
            return g_strdup(without_scopes(g_array_index(self->accesses, CxpAccess, i).member));
    if (self->kind != CXP_ARGUMENT_VARIABLE)
        return g_strdup_printf("arg%zu", position);
    g_autofree char *type = cast && !self->accesses->len ? g_strndup(cast, strcspn(cast, "[")) : NULL;
    return g_strjoin("_", without_scopes(self->root), type, NULL);
}

static bool check_combination(const CxpArgument *self, GError **error)
{
    bool is_many = self->kind == CXP_ARGUMENT_PARAMETERS || self->kind == CXP_ARGUMENT_LOCALS;
    if (is_many && (self->label || self->cast.is_given))
        return cxp_fail(error, CXXPROBE_ERROR_INVALID, "%s stands for several values, so it takes no name and no type.",
                        self->expression);
    if (self->kind == CXP_ARGUMENT_THREAD_NAME && self->cast.is_given &&
        (self->cast.kind != CXP_VALUE_STRING || self->cast.count))
        return cxp_fail(error, CXXPROBE_ERROR_INVALID, "$comm is a string, and takes no other type.");
    return !self->label || cxp_value_name_is_valid(self->label) ||
           cxp_fail(error, CXXPROBE_ERROR_INVALID,
                    "'%s' cannot name a value. Choose a C identifier of up to %d characters that is none of the "
                    "kernel's own, such as common_pid.",
                    self->label, CXP_MAX_VALUE_NAME);
}

static void access_clear(gpointer data)
{
    g_free(((CxpAccess *)data)->member);
}

CxpArgument *cxp_argument_parse(const char *text, size_t position, GError **error)
{
    g_autoptr(CxpArgument) self = g_new0(CxpArgument, 1);
    self->accesses = g_array_new(false, false, sizeof(CxpAccess));
    g_array_set_clear_func(self->accesses, access_clear);

    const char *equals = strchr(text, '=');
    self->label = equals ? g_strndup(text, (size_t)(equals - text)) : NULL;
    self->expression = g_strdup(equals ? equals + 1 : text);
    /* A uprobe reads nothing but user memory anyway. */
    if (g_str_has_suffix(self->expression, "@user") && *self->expression != '@')
        *strrchr(self->expression, '@') = '\0';
    char *cast = find_cast(self->expression);
    if (cast)
        *cast++ = '\0';

    self->kind = kind_of(self->expression);
    bool has_path = self->kind == CXP_ARGUMENT_VARIABLE || self->kind == CXP_ARGUMENT_RESULT;
    if ((cast && !parse_cast(cast, &self->cast, error)) || (has_path && !parse_path(self, error)) ||
        !check_combination(self, error))
        return NULL;
    self->name = self->label ? g_strdup(self->label) : default_name(self, cast, position);
    return g_steal_pointer(&self);
}

void cxp_argument_free(CxpArgument *self)
{
    if (!self)
        return;
    g_free(self->label);
    g_free(self->name);
    g_free(self->expression);
    g_free(self->root);
    g_array_unref(self->accesses);
    g_free(self);
}
