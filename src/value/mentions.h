/* The statements of a function's source text that may change one of its variables. It goes by the tokens around the
 * name, and knows no declarations and no macros. */
#pragma once
#include "site/source_tokens.h"

typedef struct CxpMention {
    CxpTextPlace start, end; /* of its statement */
    bool is_argument;        /* it is only handed to a function or a macro, which may take a reference */
    bool leads;              /* the statement starts with it, so it changes last */
    bool is_certain;         /* it is assigned to, and not in a branch or a loop */
} CxpMention;

typedef struct CxpMentions {
    GArray *all;            /* CxpMention */
    bool starts_with_value; /* it is a parameter, or has an initialiser */
    bool may_lack_some;     /* a macro or a typedef may hide one */
    CxpTextPlace end;       /* of the variable's scope */
} CxpMentions;

typedef struct CxpDeclared {
    const char *name;
    uint32_t line;
    bool is_parameter;
    bool is_class; /* its members are parts of it, and its methods may change it */
} CxpDeclared;

/* NULL if the text has no such declaration with a scope after it: a macro wrote it, or the file is another. */
CxpMentions *cxp_mentions_find(const CxpSourceText *text, const CxpDeclared *variable);
void cxp_mentions_free(CxpMentions *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpMentions, cxp_mentions_free)
