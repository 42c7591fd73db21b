/* The parts of C++ and Rust names that are more than a word: operators, and groups in brackets. */
#pragma once
#include "name/slice.h"

typedef struct CxpOperator {
    const char *symbol; /* "+=", "new[]" */
    const char *word;   /* for an identifier: "add_assign" */
    const char *code;   /* in a mangled name; NULL if the unary and the binary one differ */
} CxpOperator;

/* Reads what follows the word "operator". NULL, with @text unchanged, for a conversion or a literal's suffix. */
const CxpOperator *cxp_take_operator(CxpSlice *text);

/* Moves past the group in (), [], {} or <> that @text starts with. False if it is never closed. @inside may be NULL. */
bool cxp_take_group(CxpSlice *text, CxpSlice *inside);
/* Moves past one word, group or other character. False at the end, and at a group that is never closed. */
bool cxp_skip_token(CxpSlice *text);
/* Moves past the next item of a list, and its comma. False at the end. */
bool cxp_take_item(CxpSlice *list, CxpSlice *item);
