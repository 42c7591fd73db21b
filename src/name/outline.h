/* A qualified name cut into its parts, whoever wrote it: a user, the demangler, gdb, GCC, Clang or rustc.
 * What stands in brackets stays text until someone needs it. */
#pragma once
#include "name/token.h"

typedef enum CxpPartKind {
    CXP_PART_WORD,       /* an identifier, a destructor or a glob */
    CXP_PART_OPERATOR,   /* see @operation */
    CXP_PART_CONVERSION, /* see @type; also a literal's suffix */
    CXP_PART_ANONYMOUS,  /* (anonymous namespace) */
    CXP_PART_UNNAMED,    /* in brackets: {lambda(int)#1}, {closure#0}, <[u8]> */
} CxpPartKind;

enum {
    CXP_QUALIFIER_CONST = 1,
    CXP_QUALIFIER_VOLATILE = 2,
    CXP_QUALIFIER_LVALUE = 4,
    CXP_QUALIFIER_RVALUE = 8,
};

typedef struct CxpPart {
    CxpPartKind kind;
    CxpSlice word; /* the part up to its tags and arguments */
    const CxpOperator *operation;
    CxpSlice type;
    CxpSlice tags;                  /* "[abi:cxx11]" */
    CxpSlice arguments, parameters; /* without their brackets */
    unsigned qualifiers;
    CxpSlice trait; /* of Rust's <Type as Trait>, on the last part of Type */
} CxpPart;

/* Start with all zero. It borrows the text that was read. */
typedef struct CxpOutline {
    const char *special; /* "virtual thunk to" and the like, or NULL */
    bool is_rooted;      /* it begins with :: */
    GArray *parts;       /* CxpPart, the outermost first; at least one */
    CxpSlice path;       /* from the first part to the last one's template arguments */
    CxpSlice hash;       /* Rust's h0123456789abcdef */
} CxpOutline;

void cxp_outline_clear(CxpOutline *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CxpOutline, cxp_outline_clear)

/* Reads the function's name that @text starts with, and moves past it. A return type is passed over, but only before
 * a name with parameters: "int f(int) n" stops before " n", and "f n" does too. */
bool cxp_outline_take_function(CxpOutline *self, CxpSlice *text);
/* The same for a name that is all of @text. */
bool cxp_outline_read(CxpOutline *self, const char *text);
/* Reads the name of a class, or of another thing that a type mentions. */
bool cxp_outline_take_type_name(CxpOutline *self, CxpSlice *text);

/* Moves past any const and volatile. */
unsigned cxp_take_cv(CxpSlice *text);

static inline const CxpPart *cxp_outline_part(const CxpOutline *self, size_t index)
{
    return &g_array_index(self->parts, CxpPart, index);
}

static inline const CxpPart *cxp_outline_last(const CxpOutline *self)
{
    return cxp_outline_part(self, self->parts->len - 1);
}

/* The part before the last, or NULL. */
static inline const CxpPart *cxp_outline_owner(const CxpOutline *self)
{
    return self->parts->len > 1 ? cxp_outline_part(self, self->parts->len - 2) : NULL;
}
