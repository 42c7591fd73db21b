#include "name/glob.h"
#include "base/error.h"

/* Enough to list every byte. The limit keeps a row of unclosed brackets from costing its square. */
#define MAX_CLASS_BYTES 256

size_t cxp_glob_class_length(CxpSlice glob)
{
    if (cxp_slice_peek(glob, 0) != '[')
        return 0;
    /* The first member may be a `]`. */
    size_t second = cxp_char_in(cxp_slice_peek(glob, 1), "!^") ? 3 : 2;
    for (size_t i = second; i < MIN(cxp_slice_length(glob), MAX_CLASS_BYTES); i++)
        if (glob.at[i] == ']')
            return i + 1;
    return 0;
}

static size_t count_wildcards(const char *text)
{
    size_t count = 0;
    for (CxpSlice rest = cxp_slice(text); rest.at < rest.end; rest.at++) {
        if (*rest.at == '\\' && rest.at[1])
            rest.at++;
        else
            count += *rest.at == '*' || *rest.at == '?' || cxp_glob_class_length(rest);
    }
    return count;
}

bool cxp_glob_is_wild(const char *text)
{
    return count_wildcards(text) > 0;
}

bool cxp_glob_check(const char *glob, GError **error)
{
    if (strlen(glob) > CXP_MAX_GLOB_BYTES)
        return cxp_fail(error, CXXPROBE_ERROR_LIMIT, "The glob '%.40s...' is longer than %d bytes.", glob,
                        CXP_MAX_GLOB_BYTES);
    if (count_wildcards(glob) > CXP_MAX_WILDCARDS)
        return cxp_fail(error, CXXPROBE_ERROR_LIMIT, "The glob '%.200s' has more than %d wildcards.", glob,
                        CXP_MAX_WILDCARDS);
    return true;
}

static bool class_holds(CxpSlice members, unsigned char c)
{
    bool negated = cxp_char_in(*members.at, "!^");
    for (members.at += negated; members.at < members.end; members.at++) {
        unsigned char low = *members.at;
        if (cxp_slice_length(members) > 2 && members.at[1] == '-')
            members.at += 2;
        if (c >= low && c <= (unsigned char)*members.at)
            return !negated;
    }
    return negated;
}

/* How much of @glob, which does not start with a star, matches the one character @c; 0 if it does not. */
static size_t match_one(CxpSlice glob, char c)
{
    if (glob.at == glob.end)
        return 0;
    if (*glob.at == '\\' && cxp_slice_length(glob) > 1)
        return glob.at[1] == c ? 2 : 0;
    size_t length = *glob.at == '[' ? cxp_glob_class_length(glob) : 0;
    if (length)
        return class_holds((CxpSlice){glob.at + 1, glob.at + length - 1}, c) ? length : 0;
    return *glob.at == '?' || *glob.at == c;
}

/* The first place in @text where what follows a star, and begins with @first, could match. */
static const char *next_start(char first, CxpSlice text)
{
    if (first == '?' || first == '[' || first == '\\')
        return text.at;
    const char *found = memchr(text.at, first, cxp_slice_length(text));
    return found ? found : text.end;
}

bool cxp_glob_matches_slice(CxpSlice glob, CxpSlice text)
{
    /* Only the latest star is ever tried again: whatever an earlier one could take, it can take too. */
    const char *after_star = NULL, *star_end = NULL;
    for (;;) {
        if (cxp_slice_peek(glob, 0) == '*') {
            after_star = ++glob.at;
            star_end = text.at;
            if (glob.at == glob.end)
                return true;
            continue;
        }
        if (text.at == text.end)
            return glob.at == glob.end;
        size_t length = match_one(glob, *text.at);
        if (length) {
            glob.at += length;
            text.at++;
        } else if (after_star) {
            glob.at = after_star;
            star_end = next_start(*after_star, (CxpSlice){star_end + 1, text.end});
            text.at = star_end;
        } else {
            return false;
        }
    }
}

bool cxp_glob_matches(const char *glob, const char *text)
{
    return cxp_glob_matches_slice(cxp_slice(glob), cxp_slice(text));
}
