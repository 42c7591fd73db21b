/* The things that have several spellings: built-in types, constants, and the standard library's typedefs. */
#pragma once
#include "name/token.h"
#include <stdint.h>

/* The keywords of a built-in type, in no order. Zero is none yet. */
typedef unsigned CxpBuiltin;

/* Adds the keyword, or the typedef such as size_t, that @text starts with. False if there is neither. */
bool cxp_builtin_take(CxpBuiltin *self, CxpSlice *text);
/* GCC's "long unsigned int" is the demangler's "unsigned long". */
bool cxp_builtin_equal(CxpBuiltin a, CxpBuiltin b);

typedef struct CxpLiteral {
    CxpSlice type; /* of a cast, if it has one */
    bool is_negative;
    uint64_t magnitude;
} CxpLiteral;

/* Reads a whole template argument such as 8, 8ul, (short)8, 'a' or true. */
bool cxp_literal_read(CxpSlice text, CxpLiteral *literal);

/* Turns "string" into "basic_string" and its arguments, and so on. False if @word is no such typedef. */
bool cxp_alias_expand(CxpSlice *word, CxpSlice *arguments);
/* Symbols do not tell which namespaces are inline, but those of libstdc++ and libc++ are known. */
bool cxp_is_library_inline_namespace(CxpSlice word);
