/* One argument of a spec, `[NAME=]EXPR[:TYPE][@user]`, taken apart. Nothing here reads a program. */
#pragma once
#include "value/value.h"

typedef enum CxpArgumentKind {
    CXP_ARGUMENT_VARIABLE,    /* @root, and then @accesses */
    CXP_ARGUMENT_RESULT,      /* $retval, and then @accesses */
    CXP_ARGUMENT_RAW,         /* @expression is a fetch as the kernel has them */
    CXP_ARGUMENT_THREAD_NAME, /* $comm */
    CXP_ARGUMENT_PARAMETERS,  /* $params */
    CXP_ARGUMENT_LOCALS,      /* $vars */
} CxpArgumentKind;

typedef enum CxpAccessKind {
    CXP_ACCESS_DOT,
    CXP_ACCESS_ARROW,
    CXP_ACCESS_INDEX,
} CxpAccessKind;

typedef struct CxpAccess {
    CxpAccessKind kind;
    char *member;
    int64_t index;
    bool is_star; /* the [0] that a leading * stands for */
} CxpAccess;

typedef struct CxpCast {
    bool is_given;
    CxpValueKind kind;
    uint8_t size; /* 0 to keep the value's own */
    uint8_t bit_offset, bit_size;
    uint32_t count; /* not 0: an array */
} CxpCast;

typedef struct CxpArgument {
    CxpArgumentKind kind;
    char *label;      /* the NAME that was typed, or NULL */
    char *name;       /* that, or the one that perf would give */
    char *expression; /* EXPR as typed */
    char *root;
    GArray *accesses; /* CxpAccess */
    CxpCast cast;
} CxpArgument;

/* @position counts from 1, and names what has no name: arg1, arg2. SYNTAX or INVALID if @text is no argument. */
CxpArgument *cxp_argument_parse(const char *text, size_t position, GError **error);
void cxp_argument_free(CxpArgument *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpArgument, cxp_argument_free)

/* For reading arguments and operands. Each moves *@text past what it has read. */

bool cxp_argument_take(const char **text, const char *start);
/* A number in C's notation, with any sign. One above INT64_MAX wraps around. */
bool cxp_argument_take_number(const char **text, int64_t *number);
/* One without a sign. */
bool cxp_argument_take_between(const char **text, int64_t least, int64_t most, int64_t *number);
