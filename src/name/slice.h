/* Pieces of a name's text, which borrow from the whole. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* @at is NULL for a piece that is absent, as against empty. */
typedef struct CxpSlice {
    const char *at, *end;
} CxpSlice;

static inline CxpSlice cxp_slice(const char *string)
{
    return (CxpSlice){string, string + strlen(string)};
}

static inline size_t cxp_slice_length(CxpSlice text)
{
    return text.at ? (size_t)(text.end - text.at) : 0;
}

static inline char *cxp_slice_copy(CxpSlice text)
{
    return g_strndup(text.at, cxp_slice_length(text));
}

static inline void cxp_slice_append(GString *out, CxpSlice text)
{
    g_string_append_len(out, text.at, (gssize)cxp_slice_length(text));
}

/* The character at @index, or NUL past the end. */
static inline char cxp_slice_peek(CxpSlice text, size_t index)
{
    if (!text.at || index >= cxp_slice_length(text))
        return '\0';
    return text.at[index];
}

static inline bool cxp_slice_equal(CxpSlice a, CxpSlice b)
{
    size_t length = cxp_slice_length(a);
    return length == cxp_slice_length(b) && (length == 0 || memcmp(a.at, b.at, length) == 0);
}

static inline bool cxp_slice_is(CxpSlice text, const char *string)
{
    return cxp_slice_peek(text, 0) == string[0] && cxp_slice_equal(text, cxp_slice(string));
}

static inline bool cxp_slice_starts_with(CxpSlice text, const char *prefix)
{
    size_t length = strlen(prefix);
    return text.at && length <= cxp_slice_length(text) && memcmp(text.at, prefix, length) == 0;
}

static inline bool cxp_char_in(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

/* Compilers allow `$` and UTF-8 in identifiers. */
static inline bool cxp_is_word_char(char c)
{
    static const bool is_word[256] = {['a' ... 'z'] = true, ['A' ... 'Z'] = true, ['0' ... '9'] = true,
                                      ['_'] = true,         ['$'] = true,         [0x80 ... 0xff] = true};
    return is_word[(unsigned char)c];
}

static inline void cxp_slice_skip_spaces(CxpSlice *text)
{
    while (g_ascii_isspace(cxp_slice_peek(*text, 0)))
        text->at++;
}

static inline CxpSlice cxp_slice_trim(CxpSlice text)
{
    cxp_slice_skip_spaces(&text);
    while (cxp_slice_length(text) > 0 && g_ascii_isspace(text.end[-1]))
        text.end--;
    return text;
}

/* The identifier or number that @text starts with, which may be empty. */
static inline CxpSlice cxp_slice_word(CxpSlice text)
{
    CxpSlice word = {text.at, text.at};
    while (word.end != text.end && cxp_is_word_char(*word.end))
        word.end++;
    return word;
}

/* If @token comes next, after any spaces, moves past it. A word must be whole. */
static inline bool cxp_slice_take(CxpSlice *text, const char *token)
{
    CxpSlice rest = *text;
    cxp_slice_skip_spaces(&rest);
    if (!cxp_slice_starts_with(rest, token))
        return false;
    rest.at += strlen(token);
    if (cxp_is_word_char(rest.at[-1]) && cxp_is_word_char(cxp_slice_peek(rest, 0)))
        return false;
    *text = rest;
    return true;
}
