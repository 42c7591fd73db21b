#include "name/outline.h"
#include "name/glob.h"
#include "name/spelling.h"

/* How many words a return type may have. */
#define MAX_RETURN_WORDS 16
#define RUST_HASH_DIGITS 16
/* rustc drops the leading zeros of a crate's 64-bit hash. */
#define MIN_CRATE_DIGITS 10

typedef enum Context {
    IN_FUNCTION, /* the name itself: it may have globs, parameters and spaces before brackets */
    IN_TYPE,     /* parameters only on an enclosing function, as in f(int)::Local */
    IN_PLAIN,    /* a conversion's type or Rust's Self: only words and their arguments */
} Context;

static bool take_path(CxpOutline *self, CxpSlice *text, Context context);

void cxp_outline_clear(CxpOutline *self)
{
    g_clear_pointer(&self->parts, g_array_unref);
}

static CxpPart *last_part(CxpOutline *self)
{
    return &g_array_index(self->parts, CxpPart, self->parts->len - 1);
}

unsigned cxp_take_cv(CxpSlice *text)
{
    for (unsigned qualifiers = 0;;) {
        if (cxp_slice_take(text, "const"))
            qualifiers |= CXP_QUALIFIER_CONST;
        else if (cxp_slice_take(text, "volatile"))
            qualifiers |= CXP_QUALIFIER_VOLATILE;
        else if (!cxp_slice_take(text, "restrict") && !cxp_slice_take(text, "__restrict"))
            return qualifiers;
    }
}

static unsigned take_qualifiers(CxpSlice *text)
{
    unsigned qualifiers = cxp_take_cv(text);
    CxpSlice rest = *text;
    unsigned reference = cxp_slice_take(&rest, "&&")  ? CXP_QUALIFIER_RVALUE
                         : cxp_slice_take(&rest, "&") ? CXP_QUALIFIER_LVALUE
                                                      : 0;
    if (reference && !cxp_is_word_char(cxp_slice_peek(rest, 0))) {
        qualifiers |= reference;
        *text = rest;
    }
    cxp_slice_take(text, "noexcept");
    cxp_slice_take(text, "override");
    return qualifiers;
}

/* A group that opens with @bracket, after any spaces. */
static bool take_group_of(CxpSlice *text, char bracket, CxpSlice *inside)
{
    CxpSlice rest = *text;
    cxp_slice_skip_spaces(&rest);
    if (cxp_slice_peek(rest, 0) != bracket || !cxp_take_group(&rest, inside))
        return false;
    *text = rest;
    return true;
}

static size_t count_hex_digits(CxpSlice text, size_t from)
{
    size_t count = 0;
    while (g_ascii_isxdigit(cxp_slice_peek(text, from + count)))
        count++;
    return count;
}

/* c++filt writes a Rust crate as "core[5f8e1a0c9d7b3e42]". */
static bool at_crate_hash(CxpSlice text)
{
    if (cxp_slice_peek(text, 0) != '[')
        return false;
    size_t digits = count_hex_digits(text, 1);
    return digits >= MIN_CRATE_DIGITS && cxp_slice_starts_with((CxpSlice){text.at + 1 + digits, text.end}, "]::");
}

static bool at_tag(CxpSlice text)
{
    return cxp_slice_starts_with(text, "[abi:");
}

static bool at_unnamed(CxpSlice text)
{
    return cxp_slice_peek(text, 0) == '{' || cxp_slice_starts_with(text, "(anonymous ") ||
           cxp_slice_starts_with(text, "(unnamed ") || cxp_slice_starts_with(text, "(lambda ") ||
           cxp_slice_starts_with(text, "<lambda(") || cxp_slice_starts_with(text, "<lambda>") ||
           cxp_slice_starts_with(text, "<unnamed");
}

static void skip_word(CxpSlice *text, Context context)
{
    if (cxp_slice_peek(*text, 0) == '~')
        text->at++;
    for (const char *before = NULL; context == IN_FUNCTION && before != text->at;) {
        before = text->at;
        text->at = cxp_slice_word(*text).end;
        char next = cxp_slice_peek(*text, 0);
        if (cxp_char_in(next, "*?.~"))
            text->at++;
        else if (next == '{') /* call_once{{vtable.shim}} */
            cxp_take_group(text, NULL);
        else if (next == '[' && !at_tag(*text) && !at_crate_hash(*text))
            text->at += cxp_glob_class_length(*text);
    }
    text->at = cxp_slice_word(*text).end;
}

static bool skip_plain_name(CxpSlice *text)
{
    g_auto(CxpOutline) name = {0};
    CxpSlice rest = *text;
    cxp_slice_skip_spaces(&rest);
    if (!take_path(&name, &rest, IN_PLAIN))
        return false;
    *text = rest;
    return true;
}

static bool skip_type_keywords(CxpSlice *text)
{
    CxpBuiltin builtin = 0;
    while (cxp_take_cv(text) || cxp_builtin_take(&builtin, text))
        continue;
    return builtin != 0;
}

/* The "Class::*" of a pointer to a member. */
static bool skip_member_pointer(CxpSlice *text)
{
    CxpSlice rest = *text;
    if (!skip_plain_name(&rest) || !cxp_slice_take(&rest, "::*"))
        return false;
    *text = rest;
    return true;
}

/* The "(*)(int)" of a pointer to a function, or the "(&) [4]" of a reference to an array. */
static void skip_nested_declarator(CxpSlice *text)
{
    CxpSlice rest = *text, inside;
    if (!take_group_of(&rest, '(', &inside) || inside.at == inside.end || !cxp_char_in(inside.end[-1], "*&"))
        return;
    if (take_group_of(&rest, '(', NULL) || take_group_of(&rest, '[', NULL)) {
        take_qualifiers(&rest);
        *text = rest;
    }
}

/* The type ends as early as it can, since in a spec the next word is an argument. */
static bool skip_conversion_type(CxpSlice *text)
{
    if (cxp_slice_take(text, "\"\""))
        return skip_plain_name(text);
    if (!g_ascii_isspace(cxp_slice_peek(*text, 0)))
        return false;
    if (cxp_slice_take(text, "decltype"))
        take_group_of(text, '(', NULL);
    else if (!skip_type_keywords(text) && !skip_plain_name(text))
        return false;
    while (cxp_take_cv(text) || cxp_slice_take(text, "*") || cxp_slice_take(text, "&") || skip_member_pointer(text))
        continue;
    skip_nested_declarator(text);
    return true;
}

/* False if "operator" is only a word here, as it may be in C. */
static bool take_operator_name(CxpPart *part, CxpSlice *text)
{
    CxpSlice rest = *text;
    if (!cxp_slice_take(&rest, "operator"))
        return false;
    CxpSlice type = rest;
    part->operation = cxp_take_operator(&rest);
    if (part->operation) {
        part->kind = CXP_PART_OPERATOR;
    } else if (skip_conversion_type(&rest)) {
        part->kind = CXP_PART_CONVERSION;
        part->type = (CxpSlice){type.at, rest.at};
    } else {
        return false;
    }
    *text = rest;
    return true;
}

/* LLVM's 'lambda0'(int) and 'unnamed'. */
static bool take_quoted_unnamed(CxpSlice *text)
{
    if (!cxp_slice_starts_with(*text, "'lambda") && !cxp_slice_starts_with(*text, "'unnamed"))
        return false;
    CxpSlice rest = {cxp_slice_word((CxpSlice){text->at + 1, text->end}).end, text->end};
    if (!cxp_slice_take(&rest, "'"))
        return false;
    if (text->at[1] == 'l') {
        take_group_of(&rest, '<', NULL);
        take_group_of(&rest, '(', NULL);
    }
    *text = rest;
    return true;
}

static bool take_word(CxpPart *part, CxpSlice *text, Context context)
{
    const char *start = text->at;
    if (at_unnamed(*text)) {
        bool anonymous =
            cxp_slice_starts_with(*text, "(anonymous namespace)") || cxp_slice_starts_with(*text, "{anonymous}");
        part->kind = anonymous ? CXP_PART_ANONYMOUS : CXP_PART_UNNAMED;
        cxp_take_group(text, NULL);
    } else if (take_quoted_unnamed(text)) {
        part->kind = CXP_PART_UNNAMED;
    } else if (context == IN_PLAIN || !take_operator_name(part, text)) {
        skip_word(text, context);
    }
    part->word = (CxpSlice){start, text->at};
    return start && text->at != start;
}

static void take_tags_and_arguments(CxpPart *part, CxpSlice *text)
{
    if (at_crate_hash(*text))
        cxp_take_group(text, NULL);
    const char *start = text->at;
    while (at_tag(*text) && cxp_take_group(text, NULL))
        part->tags = (CxpSlice){start, text->at};

    /* Rust writes f::<u8>, but "::<impl T>" is a part of its own. */
    CxpSlice rest = *text;
    if (cxp_slice_starts_with(rest, "::<") && !cxp_slice_starts_with(rest, "::<impl ")) {
        rest.at += 2;
        if (at_unnamed(rest))
            return;
    }
    if (take_group_of(&rest, '<', &part->arguments))
        *text = rest;
}

static void take_parameters(CxpPart *part, CxpSlice *text, Context context)
{
    CxpSlice rest = *text, next = cxp_slice_trim(rest), parameters = {0};
    /* In "void (anonymous namespace)::f()", the brackets begin the next name. */
    bool begins_name = next.at != rest.at && at_unnamed(next);
    if (context == IN_PLAIN || begins_name)
        return;
    /* perf leaves the const on a local class's member, though it drops the parameters. */
    bool has_list = take_group_of(&rest, '(', &parameters);
    unsigned qualifiers = has_list ? take_qualifiers(&rest) : cxp_take_cv(&rest);
    if (context == IN_TYPE && !(has_list && cxp_slice_starts_with(rest, "::")))
        return;
    part->parameters = parameters;
    part->qualifiers = qualifiers;
    *text = rest;
}

/* Cuts @text in two at @keyword, where that stands outside all brackets. */
static bool split_at(CxpSlice text, const char *keyword, CxpSlice *before, CxpSlice *after)
{
    for (CxpSlice rest = text; cxp_skip_token(&rest);) {
        if (cxp_slice_starts_with(rest, keyword)) {
            *before = (CxpSlice){text.at, rest.at};
            *after = (CxpSlice){rest.at + strlen(keyword), text.end};
            return true;
        }
    }
    return false;
}

/* Rust's <Type>, <Type as Trait> and <impl Trait for Type> all become the parts of Type. */
static bool take_rust_self(CxpOutline *self, CxpSlice *text)
{
    CxpSlice type, trait = {0};
    const char *start = text->at;
    if (!cxp_take_group(text, &type))
        return false;
    if (cxp_slice_take(&type, "impl"))
        split_at(type, " for ", &trait, &type);
    else
        split_at(type, " as ", &type, &trait);

    guint count = self->parts->len;
    CxpSlice rest = cxp_slice_trim(type);
    bool is_path = take_path(self, &rest, IN_PLAIN) && rest.at == rest.end;
    self->path.end = text->at;
    if (is_path) {
        last_part(self)->trait = trait;
        return true;
    }
    CxpPart part = {.kind = CXP_PART_UNNAMED, .word = {start, text->at}};
    g_array_set_size(self->parts, count);
    g_array_append_val(self->parts, part);
    return true;
}

static bool is_rust_hash(CxpSlice word)
{
    return cxp_slice_length(word) == 1 + RUST_HASH_DIGITS && *word.at == 'h' &&
           count_hex_digits(word, 1) == RUST_HASH_DIGITS;
}

static bool take_part(CxpOutline *self, CxpSlice *text, Context context)
{
    if (cxp_slice_peek(*text, 0) == '<' && !at_unnamed(*text))
        return context != IN_PLAIN && take_rust_self(self, text);
    CxpPart part = {0};
    if (!take_word(&part, text, context))
        return false;
    if (self->parts->len > 0 && is_rust_hash(cxp_slice_word(part.word))) {
        self->hash = cxp_slice_word(part.word);
        return true;
    }
    take_tags_and_arguments(&part, text);
    self->path.end = text->at;
    take_parameters(&part, text, context);
    g_array_append_val(self->parts, part);
    return true;
}

/* With a space only before it, it begins the next name: "void ::f()". */
static bool take_separator(CxpSlice *text)
{
    if (!cxp_slice_starts_with(*text, "::") && !cxp_slice_starts_with(*text, " :: "))
        return false;
    cxp_slice_take(text, "::");
    cxp_slice_skip_spaces(text);
    return true;
}

/* Adds to the parts that @self has. */
static bool take_path(CxpOutline *self, CxpSlice *text, Context context)
{
    if (!self->parts)
        self->parts = g_array_sized_new(false, false, sizeof(CxpPart), 4);
    CxpSlice rest = *text;
    if (cxp_slice_starts_with(rest, "::")) {
        self->is_rooted = true;
        rest.at += 2;
    }
    if (!self->path.at)
        self->path = (CxpSlice){rest.at, rest.at};
    bool found = false;
    while (take_part(self, &rest, context)) {
        found = true;
        *text = rest;
        if (!take_separator(&rest))
            break;
    }
    return found;
}

bool cxp_outline_take_type_name(CxpOutline *self, CxpSlice *text)
{
    return take_path(self, text, IN_TYPE);
}

static const char *take_special(CxpSlice *text)
{
    static const char *const specials[] = {
        "non-virtual thunk to",      "virtual thunk to",      "covariant return thunk to", "transaction clone for",
        "non-transaction clone for", "TLS init function for", "TLS wrapper function for",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(specials); i++)
        if (cxp_slice_peek(*text, 0) == specials[i][0] && cxp_slice_take(text, specials[i]))
            return specials[i];
    return NULL;
}

static bool is_whole_function(const CxpOutline *self)
{
    const CxpPart *last = cxp_outline_last(self);
    return last->parameters.at && !cxp_slice_is(last->word, "decltype");
}

static void replace(CxpOutline *self, CxpOutline *other)
{
    cxp_outline_clear(self);
    *self = *other;
    other->parts = NULL;
}

static void skip_pointers(CxpSlice *text)
{
    while (cxp_take_cv(text) || cxp_slice_take(text, "*") || cxp_slice_take(text, "&"))
        continue;
    cxp_slice_skip_spaces(text);
}

/* If a name with parameters follows, what @self holds was only its return type. */
static void pass_return_type(CxpOutline *self, CxpSlice *text)
{
    CxpSlice rest = *text;
    for (int i = 0; i < MAX_RETURN_WORDS; i++) {
        const char *before = rest.at;
        skip_pointers(&rest);
        g_auto(CxpOutline) next = {0};
        if (rest.at == before || !take_path(&next, &rest, IN_FUNCTION))
            return;
        /* In a spec, "handle line.size()" is a function and an argument. */
        CxpSlice word = cxp_outline_last(&next)->word;
        if (cxp_outline_last(&next)->kind == CXP_PART_WORD && memchr(word.at, '.', cxp_slice_length(word)))
            return;
        if (is_whole_function(&next)) {
            replace(self, &next);
            *text = rest;
            return;
        }
    }
}

/* A function that returns a pointer to a function or an array stands inside its type: "void (*f(int))(char)". */
static void enter_declarator(CxpOutline *self, CxpSlice *text)
{
    CxpSlice inside = cxp_outline_last(self)->parameters, rest = *text;
    if (!take_group_of(&rest, '(', NULL) && !take_group_of(&rest, '[', NULL))
        return;
    for (int depth = 0; depth < MAX_RETURN_WORDS; depth++) {
        skip_member_pointer(&inside);
        skip_pointers(&inside);
        CxpSlice nested = inside;
        if (at_unnamed(inside) || !take_group_of(&nested, '(', &inside))
            break;
    }
    g_auto(CxpOutline) inner = {0};
    if (take_path(&inner, &inside, IN_FUNCTION) && inside.at == inside.end && is_whole_function(&inner)) {
        replace(self, &inner);
        while (cxp_slice_peek(rest, 0) == '[' && cxp_take_group(&rest, NULL))
            continue;
        take_qualifiers(&rest);
        *text = rest;
    }
}

/* GNU's "[clone .isra.0]", and LLVM's "(.isra.0)". */
static void skip_clone_suffixes(CxpSlice *text)
{
    CxpSlice rest = *text, inside;
    while ((take_group_of(&rest, '[', &inside) && cxp_slice_starts_with(inside, "clone ")) ||
           (take_group_of(&rest, '(', &inside) && cxp_slice_starts_with(inside, ".")))
        *text = rest;
}

bool cxp_outline_take_function(CxpOutline *self, CxpSlice *text)
{
    CxpSlice rest = cxp_slice_trim(*text);
    const char *special = take_special(&rest);
    cxp_slice_skip_spaces(&rest);
    if (!take_path(self, &rest, IN_FUNCTION))
        return false;
    if (!is_whole_function(self))
        pass_return_type(self, &rest);
    if (is_whole_function(self))
        enter_declarator(self, &rest);
    skip_clone_suffixes(&rest);
    self->special = special;
    text->at = rest.at;
    return true;
}

bool cxp_outline_read(CxpOutline *self, const char *text)
{
    CxpSlice rest = cxp_slice_trim(cxp_slice(text));
    return cxp_outline_take_function(self, &rest) && rest.at == rest.end;
}
