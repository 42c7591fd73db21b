/* Functions by their names and source. Each is described once, and belongs to the program. */
#pragma once
#include "program/program.h"

/* One function as the compiler saw it: one overload, one instantiation. */
typedef struct CxpFunction {
    const char *name;      /* as DW_AT_name has it, without scopes */
    const char *linkage;   /* its mangled name, or NULL */
    const char *signature; /* qualified, and with its parameters where the language has overloads */
    CxpPosition declared;  /* .file is NULL if unknown */
    const char *source_id; /* equal for all that came from one function as written in the source */
    bool is_virtual_destructor;
} CxpFunction;

/* Tells of functions that will be asked for, so that all cores can demangle their names. These must be the program's.
 */
void cxp_functions_expect(CxpProgram *program, const GPtrArray *linkage_names);

/* Of a subprogram or an inlined copy. */
const CxpFunction *cxp_function_of_die(CxpProgram *program, Dwarf_Die *die);
const CxpFunction *cxp_function_of_raw(CxpProgram *program, CxpDieAddress die);
/* A short cut: the external function that a DIE with this very string as its linkage name has given, or NULL. */
const CxpFunction *cxp_function_known_by(CxpProgram *program, const char *linkage);
const CxpFunction *cxp_function_of_symbol(CxpProgram *program, const CxpSymbol *symbol);
/* The same for a symbol that the program need not have. */
const CxpFunction *cxp_function_of_name(CxpProgram *program, const char *symbol);
