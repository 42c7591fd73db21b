/* A filter on values as it was typed, such as `amount > 100 && name ~ "a*"`. Nothing here reads a program. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef enum CxpTermKind {
    CXP_TERM_WORD, /* a value or an enumerator */
    CXP_TERM_NUMBER,
    CXP_TERM_STRING,
    CXP_TERM_NULL,
} CxpTermKind;

typedef struct CxpTerm {
    CxpTermKind kind;
    GString *text;      /* a string without its quotes and escapes; anything else as typed */
    long double number; /* it holds every 64-bit integer exactly */
} CxpTerm;

typedef enum CxpClauseKind {
    /* Of clauses. */
    CXP_CLAUSE_OR,
    CXP_CLAUSE_AND,
    CXP_CLAUSE_NOT,
    /* Of terms. */
    CXP_CLAUSE_EQUAL,
    CXP_CLAUSE_UNEQUAL,
    CXP_CLAUSE_LESS,
    CXP_CLAUSE_AT_MOST,
    CXP_CLAUSE_GREATER,
    CXP_CLAUSE_AT_LEAST,
    CXP_CLAUSE_MATCHES,
    CXP_CLAUSE_SHARES_BITS,
    CXP_CLAUSE_IS_SET, /* a term alone */
} CxpClauseKind;

typedef struct CxpClause {
    CxpClauseKind kind;
    CxpTerm terms[2];
} CxpClause;

/* No longer condition is taken, which bounds how deep it can nest. */
#define CXP_MAX_CONDITION_BYTES 4096

/* Its CxpClause in postfix order. SYNTAX if @text is no condition. */
GArray *cxp_condition_parse(const char *text, GError **error);
