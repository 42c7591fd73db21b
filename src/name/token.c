#include "name/token.h"

/* Where one symbol begins another, the longer comes first. */
static const CxpOperator operators[] = {
    {"()", "call", "cl"},        {"[]", "index", "ix"},
    {"<=>", "compare", "ss"},    {"<<=", "shl_assign", "lS"},
    {">>=", "shr_assign", "rS"}, {"->*", "arrow_star", "pm"},
    {"<<", "shl", "ls"},         {">>", "shr", "rs"},
    {"<=", "le", "le"},          {">=", "ge", "ge"},
    {"==", "eq", "eq"},          {"!=", "ne", "ne"},
    {"&&", "and", "aa"},         {"||", "or", "oo"},
    {"++", "inc", "pp"},         {"--", "dec", "mm"},
    {"->", "arrow", "pt"},       {"+=", "add_assign", "pL"},
    {"-=", "sub_assign", "mI"},  {"*=", "mul_assign", "mL"},
    {"/=", "div_assign", "dV"},  {"%=", "mod_assign", "rM"},
    {"&=", "and_assign", "aN"},  {"|=", "or_assign", "oR"},
    {"^=", "xor_assign", "eO"},  {"<", "lt", "lt"},
    {">", "gt", "gt"},           {"=", "assign", "aS"},
    {"+", "add", NULL},          {"-", "sub", NULL},
    {"*", "star", NULL},         {"&", "amp", NULL},
    {"/", "div", "dv"},          {"%", "mod", "rm"},
    {"|", "bitor", "or"},        {"^", "xor", "eo"},
    {"~", "compl", "co"},        {"!", "not", "nt"},
    {",", "comma", "cm"},        {"new[]", "new_array", "na"},
    {"new", "new", "nw"},        {"delete[]", "delete_array", "da"},
    {"delete", "delete", "dl"},  {"co_await", "co_await", "aw"},
};

/* Spaces may stand around brackets: GCC writes "operator new []". */
static bool take_symbol(CxpSlice *text, const char *symbol)
{
    for (const char *c = symbol; *c; c++) {
        if (cxp_char_in(*c, "[])"))
            cxp_slice_skip_spaces(text);
        if (cxp_slice_peek(*text, 0) != *c)
            return false;
        text->at++;
    }
    return true;
}

/* Whether a symbol has taken too much: Clang's "operator<<int>" is `<`, and a spec's "operator++4" is `+`. */
static bool overshoots(const char *symbol, CxpSlice rest)
{
    if (cxp_is_word_char(cxp_slice_peek(rest, 0)))
        return true;
    return strcmp(symbol, "<<") == 0 &&
           (cxp_slice_starts_with(rest, "(lambda at ") || cxp_slice_starts_with(rest, "(anonymous ") ||
            cxp_slice_starts_with(rest, "(unnamed "));
}

const CxpOperator *cxp_take_operator(CxpSlice *text)
{
    CxpSlice start = *text;
    cxp_slice_skip_spaces(&start);
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
        CxpSlice rest = start;
        if (take_symbol(&rest, operators[i].symbol) && !overshoots(operators[i].symbol, rest)) {
            *text = rest;
            return &operators[i];
        }
    }
    return NULL;
}

static bool skip_character_literal(CxpSlice *text)
{
    if (cxp_slice_peek(*text, 0) != '\'' || cxp_slice_peek(*text, 2) != '\'')
        return false;
    text->at += 3;
    return true;
}

static bool is_opening(char c)
{
    return c == '(' || c == '[' || c == '{';
}

static bool is_closing(char c)
{
    return c == ')' || c == ']' || c == '}';
}

/* Angle brackets do not count in here, where they may be comparisons. */
static bool skip_brackets(CxpSlice *text)
{
    static const bool matters[256] = {
        ['('] = true, ['['] = true, ['{'] = true, [')'] = true, [']'] = true, ['}'] = true, ['\''] = true};
    CxpSlice rest = *text;
    for (size_t depth = 0; rest.at < rest.end;) {
        char c = *rest.at;
        if (!matters[(unsigned char)c]) {
            rest.at++;
            continue;
        }
        if (!skip_character_literal(&rest))
            rest.at++;
        depth += is_opening(c);
        if (is_closing(c) && --depth == 0) {
            *text = rest;
            return true;
        }
    }
    return false;
}

/* The length of a sign with an angle bracket in it, or 0. Legacy Rust spells the arrow with a dot. */
static size_t sign_with_angle(CxpSlice text)
{
    if (cxp_slice_starts_with(text, " .>"))
        return 3;
    bool is_sign =
        cxp_slice_starts_with(text, "->") || cxp_slice_starts_with(text, "<=") || cxp_slice_starts_with(text, ">=");
    return is_sign ? 2 : 0;
}

/* One token that is neither an angle bracket nor part of one. */
static inline bool skip_plain_token(CxpSlice *text)
{
    CxpSlice word = cxp_slice_word(*text);
    if (word.end != word.at) {
        text->at = word.end;
        if (cxp_slice_is(word, "operator"))
            cxp_take_operator(text);
    } else if (is_opening(*text->at)) {
        if (!skip_brackets(text))
            return false;
        /* The demangler writes a comparison or a shift as "(a)<(b)". */
        while (text->at[-1] != ']' && text->at[-1] != '}' && cxp_slice_peek(*text, 0) == '<')
            text->at++;
    } else if (!skip_character_literal(text)) {
        text->at += sign_with_angle(*text) ?: 1;
    }
    return true;
}

static bool at_angle(CxpSlice text, char angle)
{
    return *text.at == angle && cxp_slice_peek(text, 1) != '=';
}

static bool skip_angles(CxpSlice *text)
{
    size_t depth = 1;
    for (text->at++; text->at < text->end;) {
        if (at_angle(*text, '<')) {
            text->at++;
            depth++;
        } else if (at_angle(*text, '>')) {
            text->at++;
            if (--depth == 0)
                return true;
        } else if (*text->at == ':') {
            text->at++; /* nearly half of all tokens */
        } else if (is_closing(*text->at) || !skip_plain_token(text)) {
            return false;
        }
    }
    return false;
}

bool cxp_take_group(CxpSlice *text, CxpSlice *inside)
{
    CxpSlice rest = *text;
    char open = cxp_slice_peek(rest, 0);
    if (!cxp_char_in(open, "([{<") || !(open == '<' ? skip_angles(&rest) : skip_brackets(&rest)))
        return false;
    if (inside)
        *inside = (CxpSlice){text->at + 1, rest.at - 1};
    *text = rest;
    return true;
}

bool cxp_skip_token(CxpSlice *text)
{
    CxpSlice rest = *text;
    if (rest.at == rest.end || !(at_angle(rest, '<') ? skip_angles(&rest) : skip_plain_token(&rest)))
        return false;
    *text = rest;
    return true;
}

bool cxp_take_item(CxpSlice *list, CxpSlice *item)
{
    /* The demangler leaves an empty item where a parameter pack is empty. */
    while (cxp_slice_take(list, ","))
        continue;
    cxp_slice_skip_spaces(list);
    if (list->at == list->end)
        return false;
    const char *start = list->at;
    while (list->at < list->end && *list->at != ',')
        if (!cxp_skip_token(list))
            list->at = list->end;
    *item = cxp_slice_trim((CxpSlice){start, list->at});
    return true;
}
