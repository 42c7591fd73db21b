/* Functions, and the places where their code is. */
#pragma once
#include "program/program.h"

/* One function as the compiler saw it: one overload, one instantiation. */
typedef struct CxpFunction {
    const char *name;      /* as DW_AT_name has it, without scopes */
    const char *linkage;   /* its mangled name, or NULL */
    const char *signature; /* qualified, and with its parameters where the language has overloads */
    CxpPosition declared;  /* .file is NULL if unknown */
    const char *source_id; /* equal for all that came from one function as written in the source */
} CxpFunction;

typedef enum CxpInstanceKind {
    CXP_INSTANCE_BODY,    /* out of line, and called as the ABI says */
    CXP_INSTANCE_CLONE,   /* out of line, with parameters that the compiler may have changed: .isra, .constprop */
    CXP_INSTANCE_INLINED,
} CxpInstanceKind;

/* One copy of a function. Each call runs the entry of exactly one. */
typedef struct CxpInstance {
    const CxpFunction *function;
    CxpInstanceKind kind;
    uint64_t entry;
    GArray *ranges; /* CxpRange, with any cold part. Empty for many inlined copies, and for a symbol without a size */

    bool has_die; /* false if only a symbol tells of it */
    Dwarf_Die die;

    /* The out-of-line code that holds it, which is its own unless it is inlined. */
    uint64_t host_entry;
    GArray *host_ranges;
    Dwarf_Die host_die;
    const CxpFunction *host;
    CxpPosition called_at; /* if it is inlined */
} CxpInstance;
