/* Whether a typed name means a function's name, however either is spelled. */
#pragma once
#include "name/outline.h"

/* Types that are nested deeper than this are equal only if their text is. */
#define CXP_MAX_TYPE_DEPTH 64

/* What a typed name left out, that another function's name may not have. */
enum {
    CXP_SLACK_ARGUMENTS = 1,  /* the last template arguments, taken for defaults */
    CXP_SLACK_QUALIFIERS = 2, /* the const or & after the parameters */
    CXP_SLACK_TYPE_SCOPE = 4, /* a type's namespace or class */
    CXP_SLACK_ANONYMOUS = 8,  /* an anonymous namespace, after a leading :: */
};

/* @inline_namespaces ends in NULL, or is NULL. @slack may be NULL. */
bool cxp_outline_matches(const CxpOutline *typed, const CxpOutline *actual, const char *const *inline_namespaces,
                         unsigned *slack);

/* Whether a typed name may leave this scope out. */
bool cxp_part_is_optional(const CxpPart *part, const char *const *inline_namespaces);
bool cxp_part_is_glob(const CxpPart *part);
/* Whether it is one of std's typedefs for a class, such as "string", which no symbol need contain. */
bool cxp_part_is_alias(const CxpPart *part);
