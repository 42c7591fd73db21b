/* The tokens of C or C++ text, without its comments. There is no preprocessor. */
#pragma once
#include "site/source_text.h"

/* A line in the high half and a column in the low one, so that places compare as numbers. */
typedef uint64_t CxpTextPlace;

static inline CxpTextPlace cxp_text_place(uint32_t line, uint32_t column)
{
    return (uint64_t)line << 32 | column;
}

typedef struct CxpToken {
    const char *text;
    size_t length;
    CxpTextPlace place;
} CxpToken;

typedef struct CxpLexer {
    const GPtrArray *lines;
    uint32_t line;
    const char *at; /* NULL past the last line */
} CxpLexer;

CxpLexer cxp_lexer_at(const CxpSourceText *text, uint32_t line);
/* False at the end of the text. */
bool cxp_lexer_next(CxpLexer *self, CxpToken *token);

bool cxp_token_is(const CxpToken *token, const char *name);
/* @words has a space before and after each. */
bool cxp_token_among(const CxpToken *token, const char *words);
