#include "name/compare.h"
#include "name/glob.h"
#include "name/spelling.h"

typedef struct Comparison {
    const char *const *inline_namespaces;
    unsigned slack;
    unsigned depth;
} Comparison;

typedef enum ListKind {
    LIST_ARGUMENTS,  /* of a template */
    LIST_PARAMETERS, /* of a function */
    LIST_OTHER,      /* any other brackets within a type */
} ListKind;

/* The words of a type up to its next sign: "const unsigned long", "std::string const". */
typedef struct Specifiers {
    unsigned qualifiers;
    CxpBuiltin builtin;
    bool has_name;
    CxpOutline name;
} Specifiers;

static bool lists_match(Comparison *self, CxpSlice typed, CxpSlice actual, ListKind kind);
static bool paths_match(Comparison *self, const CxpOutline *typed, const CxpOutline *actual, size_t *outer_parts);

static void specifiers_clear(Specifiers *self)
{
    cxp_outline_clear(&self->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Specifiers, specifiers_clear)

static bool take_class_key(CxpSlice *text)
{
    return cxp_slice_take(text, "struct") || cxp_slice_take(text, "class") || cxp_slice_take(text, "union") ||
           cxp_slice_take(text, "enum") || cxp_slice_take(text, "typename");
}

static bool is_local_class(const CxpOutline *name)
{
    for (guint i = 0; i < name->parts->len; i++)
        if (cxp_outline_part(name, i)->parameters.at)
            return true;
    return false;
}

/* LLVM gives the function around a local class its return type: "void f<int>()::Local". */
static void drop_return_type(Specifiers *self, CxpSlice *text)
{
    g_auto(CxpOutline) next = {0};
    CxpSlice rest = *text;
    if (cxp_is_word_char(cxp_slice_peek(rest, 0)) && cxp_outline_take_type_name(&next, &rest) &&
        is_local_class(&next)) {
        cxp_outline_clear(&self->name);
        self->name = next;
        next.parts = NULL;
        *text = rest;
    }
    if (self->builtin && is_local_class(&self->name))
        self->builtin = 0;
}

static void take_specifiers(Specifiers *self, CxpSlice *text)
{
    for (;;) {
        self->qualifiers |= cxp_take_cv(text);
        cxp_slice_skip_spaces(text);
        if (self->has_name)
            return;
        if (take_class_key(text) || cxp_builtin_take(&self->builtin, text))
            continue;
        if (!cxp_outline_take_type_name(&self->name, text))
            return;
        self->has_name = true;
        cxp_slice_skip_spaces(text);
        drop_return_type(self, text);
    }
}

static bool specifiers_name_same_type(Comparison *self, const Specifiers *typed, const Specifiers *actual)
{
    if (!cxp_builtin_equal(typed->builtin, actual->builtin) || typed->has_name != actual->has_name)
        return false;
    size_t outer_parts = 0;
    if (typed->has_name && !paths_match(self, &typed->name, &actual->name, &outer_parts))
        return false;
    if (outer_parts > 0)
        self->slack |= CXP_SLACK_TYPE_SCOPE;
    return true;
}

/* One character, or a group in brackets. */
static bool signs_match(Comparison *self, CxpSlice *typed, CxpSlice *actual)
{
    char sign = cxp_slice_peek(*typed, 0);
    if (sign == '\0' || sign != cxp_slice_peek(*actual, 0))
        return false;
    if (cxp_char_in(sign, "([{")) {
        CxpSlice typed_inside, actual_inside;
        return cxp_take_group(typed, &typed_inside) && cxp_take_group(actual, &actual_inside) &&
               lists_match(self, typed_inside, actual_inside, LIST_OTHER);
    }
    typed->at++;
    actual->at++;
    return true;
}

static bool is_one_word(CxpSlice text)
{
    return cxp_slice_word(text).end == text.end;
}

/* A parameter may be typed as it is declared, with a name and a const that its function's type does not have. */
static bool types_match(Comparison *self, CxpSlice typed, CxpSlice actual, bool is_parameter)
{
    for (bool is_first = true;; is_first = false) {
        g_auto(Specifiers) ours = {0};
        g_auto(Specifiers) theirs = {0};
        take_specifiers(&ours, &typed);
        take_specifiers(&theirs, &actual);
        if (is_parameter && actual.at == actual.end) {
            ours.has_name &= (is_first && !ours.builtin) || theirs.has_name;
            return is_one_word(typed) && specifiers_name_same_type(self, &ours, &theirs);
        }
        if (ours.qualifiers != theirs.qualifiers || !specifiers_name_same_type(self, &ours, &theirs))
            return false;
        /* c++filt gives Rust's constants their type: "[u8; 4: usize]". */
        if (actual.at == actual.end && (typed.at == typed.end || cxp_slice_starts_with(typed, ": ")))
            return true;
        bool word_follows = ours.has_name && cxp_is_word_char(cxp_slice_peek(typed, 0));
        if (!word_follows && !signs_match(self, &typed, &actual))
            return false;
    }
}

static bool items_match(Comparison *self, CxpSlice typed, CxpSlice actual, ListKind kind)
{
    if (cxp_slice_equal(typed, actual))
        return true;
    CxpLiteral ours, theirs;
    if (cxp_literal_read(typed, &ours) && cxp_literal_read(actual, &theirs))
        return ours.is_negative == theirs.is_negative && ours.magnitude == theirs.magnitude &&
               (!ours.type.at || !theirs.type.at || lists_match(self, ours.type, theirs.type, LIST_OTHER));
    return types_match(self, typed, actual, kind == LIST_PARAMETERS);
}

static bool all_items_match(Comparison *self, CxpSlice typed, CxpSlice actual, ListKind kind)
{
    CxpSlice ours, theirs;
    while (cxp_take_item(&typed, &ours)) {
        bool is_wildcard = kind != LIST_OTHER && cxp_slice_is(ours, "*");
        if (is_wildcard && cxp_slice_length(cxp_slice_trim(typed)) == 0)
            return true;
        if (!cxp_take_item(&actual, &theirs) || !(is_wildcard || items_match(self, ours, theirs, kind)))
            return false;
    }
    if (!cxp_take_item(&actual, &theirs))
        return true;
    self->slack |= CXP_SLACK_ARGUMENTS;
    return kind == LIST_ARGUMENTS;
}

static CxpSlice without_void(CxpSlice list)
{
    return cxp_slice_is(cxp_slice_trim(list), "void") ? (CxpSlice){list.end, list.end} : list;
}

static bool lists_match(Comparison *self, CxpSlice typed, CxpSlice actual, ListKind kind)
{
    if (cxp_slice_equal(typed, actual))
        return true;
    if (self->depth == CXP_MAX_TYPE_DEPTH)
        return false;
    if (kind != LIST_ARGUMENTS) {
        typed = without_void(typed);
        actual = without_void(actual);
    }
    self->depth++;
    bool matches = all_items_match(self, typed, actual, kind);
    self->depth--;
    return matches;
}

/* A list that was not typed matches any. */
static bool optional_lists_match(Comparison *self, CxpSlice typed, CxpSlice actual, ListKind kind)
{
    return !typed.at || (actual.at && lists_match(self, typed, actual, kind));
}

bool cxp_part_is_glob(const CxpPart *part)
{
    for (const char *c = part->word.at; part->kind == CXP_PART_WORD && c < part->word.end; c++)
        if (*c == '*' || *c == '?' || *c == '[')
            return true;
    return false;
}

static CxpSlice inside_of(CxpSlice group)
{
    return (CxpSlice){group.at + 1, group.end - 1};
}

/* LLVM's 'lambda'(int) is GNU's {lambda(int)#1}, and 'lambda0' is the second. */
static bool quoted_unnamed_matches(Comparison *self, CxpSlice typed, CxpSlice actual)
{
    bool is_lambda = cxp_slice_starts_with(typed, "'lambda");
    const char *digits = typed.at + strlen(is_lambda ? "'lambda" : "'unnamed");
    const char *open = memchr(typed.at, '(', cxp_slice_length(typed));
    g_autofree char *ending = g_strdup_printf("#%" G_GUINT64_FORMAT "}",
                                              g_ascii_isdigit(*digits) ? g_ascii_strtoull(digits, NULL, 10) + 2 : 1);
    if (!cxp_slice_take(&actual, is_lambda ? "{lambda" : "{unnamed type"))
        return false;
    CxpSlice theirs = {0};
    /* LLVM writes a generic lambda's parameters in its own way, so there the number has to do. */
    if (is_lambda && !(open && cxp_take_group(&actual, &theirs) &&
                       (memmem(theirs.at, cxp_slice_length(theirs), "auto:", strlen("auto:")) ||
                        lists_match(self, inside_of((CxpSlice){open, typed.end}), theirs, LIST_OTHER))))
        return false;
    return cxp_slice_is(actual, ending);
}

static bool words_match(Comparison *self, const CxpPart *typed, const CxpPart *actual)
{
    if (self->depth > 0 && cxp_slice_is(typed->word, "{...}")) /* gdb's parameter of a class without a name */
        return true;
    if (cxp_part_is_glob(typed))
        return cxp_glob_matches_slice(typed->word, actual->word);
    if (typed->kind != actual->kind)
        return false;
    switch (typed->kind) {
    case CXP_PART_WORD:
        return cxp_slice_equal(typed->word, actual->word);
    case CXP_PART_OPERATOR:
        return typed->operation == actual->operation;
    case CXP_PART_CONVERSION:
        return lists_match(self, typed->type, actual->type, LIST_OTHER);
    case CXP_PART_UNNAMED:
        if (*typed->word.at == '\'')
            return cxp_slice_equal(typed->word, actual->word) ||
                   quoted_unnamed_matches(self, typed->word, actual->word);
        return lists_match(self, inside_of(typed->word), inside_of(actual->word), LIST_OTHER);
    case CXP_PART_ANONYMOUS:
        break;
    }
    return true;
}

static bool qualifiers_match(Comparison *self, const CxpPart *typed, const CxpPart *actual)
{
    if (typed->qualifiers == actual->qualifiers || !actual->parameters.at)
        return true;
    if (typed->parameters.at)
        self->slack |= CXP_SLACK_QUALIFIERS;
    return (typed->qualifiers & ~actual->qualifiers) == 0;
}

bool cxp_part_is_alias(const CxpPart *part)
{
    CxpPart expanded = *part;
    return cxp_alias_expand(&expanded.word, &expanded.arguments);
}

static bool parts_match(Comparison *self, CxpPart typed, CxpPart actual, bool actual_is_in_std)
{
    /* The demangler itself shortens four of std's classes, so either side may have the typedef. */
    if (actual_is_in_std && !cxp_slice_equal(typed.word, actual.word) && !cxp_part_is_glob(&typed)) {
        cxp_alias_expand(&typed.word, &typed.arguments);
        cxp_alias_expand(&actual.word, &actual.arguments);
    }
    return words_match(self, &typed, &actual) && (!typed.tags.at || cxp_slice_equal(typed.tags, actual.tags)) &&
           optional_lists_match(self, typed.arguments, actual.arguments, LIST_ARGUMENTS) &&
           optional_lists_match(self, typed.parameters, actual.parameters, LIST_PARAMETERS) &&
           optional_lists_match(self, typed.trait, actual.trait, LIST_OTHER) && qualifiers_match(self, &typed, &actual);
}

bool cxp_part_is_optional(const CxpPart *part, const char *const *inline_namespaces)
{
    if (part->kind == CXP_PART_ANONYMOUS)
        return true;
    if (part->kind != CXP_PART_WORD || part->arguments.at || part->parameters.at)
        return false;
    for (const char *const *name = inline_namespaces; name && *name; name++)
        if (cxp_slice_is(part->word, *name))
            return true;
    return cxp_is_library_inline_namespace(part->word);
}

/* Matches from the innermost part outwards, and tells how many of @actual's are left. */
static bool paths_match(Comparison *self, const CxpOutline *typed, const CxpOutline *actual, size_t *outer_parts)
{
    size_t ours = typed->parts->len, theirs = actual->parts->len;
    bool is_std = cxp_slice_is(cxp_outline_part(actual, 0)->word, "std");
    while (ours > 0 && theirs > 0) {
        const CxpPart *part = cxp_outline_part(actual, --theirs);
        if (parts_match(self, *cxp_outline_part(typed, ours - 1), *part, is_std && theirs > 0))
            ours--;
        else if (ours == typed->parts->len || !cxp_part_is_optional(part, self->inline_namespaces))
            return false;
    }
    *outer_parts = theirs;
    if (ours > 0 || !typed->is_rooted)
        return ours == 0;
    for (size_t i = 0; i < theirs; i++) {
        if (!cxp_part_is_optional(cxp_outline_part(actual, i), self->inline_namespaces))
            return false;
        self->slack |= CXP_SLACK_ANONYMOUS;
    }
    return true;
}

bool cxp_outline_matches(const CxpOutline *typed, const CxpOutline *actual, const char *const *inline_namespaces,
                         unsigned *slack)
{
    Comparison self = {.inline_namespaces = inline_namespaces};
    size_t outer_parts;
    bool matches = typed->special == actual->special && paths_match(&self, typed, actual, &outer_parts);
    if (slack)
        *slack = self.slack;
    return matches;
}
