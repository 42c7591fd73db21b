#include "name/spelling.h"

enum {
    BUILTIN_INT = 1 << 0,
    BUILTIN_SIGNED = 1 << 1,
    BUILTIN_UNSIGNED = 1 << 2,
    BUILTIN_CHAR = 1 << 3,
    BUILTIN_SHORT = 1 << 4,
    BUILTIN_LONG = 1 << 5,
    BUILTIN_LONG_LONG = 1 << 6,
    BUILTIN_INT128 = 1 << 7,
    BUILTIN_DOUBLE = 1 << 8,
    BUILTIN_FLOAT = 1 << 9,
    BUILTIN_COMPLEX = 1 << 10,
    BUILTIN_BOOL = 1 << 11,
    BUILTIN_VOID = 1 << 12,
    BUILTIN_NULLPTR = 1 << 13,
};

typedef struct Spelling {
    const char *text;
    CxpBuiltin builtin;
} Spelling;

static const Spelling keywords[] = {
    {"int", BUILTIN_INT},     {"char", BUILTIN_CHAR},     {"unsigned", BUILTIN_UNSIGNED}, {"long", BUILTIN_LONG},
    {"short", BUILTIN_SHORT}, {"signed", BUILTIN_SIGNED}, {"void", BUILTIN_VOID},         {"bool", BUILTIN_BOOL},
    {"float", BUILTIN_FLOAT}, {"double", BUILTIN_DOUBLE}, {"__int128", BUILTIN_INT128},   {"_Complex", BUILTIN_COMPLEX},
};

/* As on 64-bit Linux. */
static const Spelling typedefs[] = {
    {"size_t", BUILTIN_UNSIGNED | BUILTIN_LONG},
    {"ssize_t", BUILTIN_LONG},
    {"ptrdiff_t", BUILTIN_LONG},
    {"off_t", BUILTIN_LONG},
    {"intptr_t", BUILTIN_LONG},
    {"uintptr_t", BUILTIN_UNSIGNED | BUILTIN_LONG},
    {"int8_t", BUILTIN_SIGNED | BUILTIN_CHAR},
    {"uint8_t", BUILTIN_UNSIGNED | BUILTIN_CHAR},
    {"int16_t", BUILTIN_SHORT},
    {"uint16_t", BUILTIN_UNSIGNED | BUILTIN_SHORT},
    {"int32_t", BUILTIN_INT},
    {"uint32_t", BUILTIN_UNSIGNED},
    {"int64_t", BUILTIN_LONG},
    {"uint64_t", BUILTIN_UNSIGNED | BUILTIN_LONG},
    {"nullptr_t", BUILTIN_NULLPTR},
    {"decltype(nullptr)", BUILTIN_NULLPTR},
};

static CxpBuiltin take_spelling(CxpSlice *text, const Spelling *table, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cxp_slice_take(text, table[i].text))
            return table[i].builtin;
    return 0;
}

bool cxp_builtin_take(CxpBuiltin *self, CxpSlice *text)
{
    CxpSlice rest = *text;
    CxpBuiltin found = take_spelling(&rest, keywords, G_N_ELEMENTS(keywords));
    if (!found) {
        cxp_slice_take(&rest, "std::");
        found = take_spelling(&rest, typedefs, G_N_ELEMENTS(typedefs));
    }
    if (!found)
        return false;
    *self |= found == BUILTIN_LONG && (*self & BUILTIN_LONG) ? BUILTIN_LONG_LONG : found;
    *text = rest;
    return true;
}

static CxpBuiltin without_implied_keywords(CxpBuiltin builtin)
{
    /* Only for char does "signed" make another type. */
    return builtin & ~(builtin & BUILTIN_CHAR ? BUILTIN_INT : BUILTIN_INT | BUILTIN_SIGNED);
}

bool cxp_builtin_equal(CxpBuiltin a, CxpBuiltin b)
{
    return !a == !b && without_implied_keywords(a) == without_implied_keywords(b);
}

static bool read_number(CxpSlice text, uint64_t *value)
{
    if (!g_ascii_isdigit(cxp_slice_peek(text, 0)))
        return false;
    /* The digits end inside @text: a bracket, a comma, a space or a NUL follows every item. */
    char *end;
    *value = g_ascii_strtoull(text.at, &end, 0);
    while (end < text.end && cxp_char_in(*end, "uUlL"))
        end++;
    return end == text.end;
}

bool cxp_literal_read(CxpSlice text, CxpLiteral *literal)
{
    *literal = (CxpLiteral){0};
    if (cxp_slice_peek(text, 0) == '(' && !cxp_take_group(&text, &literal->type))
        return false;
    literal->is_negative = cxp_slice_take(&text, "-");
    cxp_slice_skip_spaces(&text);
    if (cxp_slice_length(text) == 3 && text.at[0] == '\'' && text.at[2] == '\'')
        literal->magnitude = (unsigned char)text.at[1];
    else if (cxp_slice_is(text, "true"))
        literal->magnitude = 1;
    else if (!cxp_slice_is(text, "false"))
        return read_number(text, &literal->magnitude);
    return true;
}

#define TRAITS(type) type ", std::char_traits<" type ">"
#define ALLOCATED(type) TRAITS(type) ", std::allocator<" type ">"

bool cxp_alias_expand(CxpSlice *word, CxpSlice *arguments)
{
    static const struct {
        const char *alias, *word, *arguments;
    } aliases[] = {
        {"string", "basic_string", ALLOCATED("char")},
        {"wstring", "basic_string", ALLOCATED("wchar_t")},
        {"u8string", "basic_string", ALLOCATED("char8_t")},
        {"u16string", "basic_string", ALLOCATED("char16_t")},
        {"u32string", "basic_string", ALLOCATED("char32_t")},
        {"string_view", "basic_string_view", TRAITS("char")},
        {"wstring_view", "basic_string_view", TRAITS("wchar_t")},
        {"ios", "basic_ios", TRAITS("char")},
        {"istream", "basic_istream", TRAITS("char")},
        {"ostream", "basic_ostream", TRAITS("char")},
        {"iostream", "basic_iostream", TRAITS("char")},
        {"wistream", "basic_istream", TRAITS("wchar_t")},
        {"wostream", "basic_ostream", TRAITS("wchar_t")},
        {"streambuf", "basic_streambuf", TRAITS("char")},
        {"filebuf", "basic_filebuf", TRAITS("char")},
        {"fstream", "basic_fstream", TRAITS("char")},
        {"ifstream", "basic_ifstream", TRAITS("char")},
        {"ofstream", "basic_ofstream", TRAITS("char")},
        {"stringbuf", "basic_stringbuf", ALLOCATED("char")},
        {"stringstream", "basic_stringstream", ALLOCATED("char")},
        {"istringstream", "basic_istringstream", ALLOCATED("char")},
        {"ostringstream", "basic_ostringstream", ALLOCATED("char")},
    };
    for (size_t i = 0; !arguments->at && i < G_N_ELEMENTS(aliases); i++) {
        if (cxp_slice_is(*word, aliases[i].alias)) {
            *word = cxp_slice(aliases[i].word);
            *arguments = cxp_slice(aliases[i].arguments);
            return true;
        }
    }
    return false;
}

bool cxp_is_library_inline_namespace(CxpSlice word)
{
    static const char *const names[] = {"__cxx11", "_V2", "__8", "__n4861", "__1", "__2", "__ndk1", "__Cr", "__fs"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (cxp_slice_is(word, names[i]))
            return true;
    return false;
}
