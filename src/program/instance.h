/* The places where a function's code is. */
#pragma once
#include "program/function.h"

typedef enum CxpInstanceKind {
    CXP_INSTANCE_BODY,  /* out of line, and called as the ABI says */
    CXP_INSTANCE_CLONE, /* out of line, with parameters that the compiler may have changed: .isra, .constprop */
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
    CxpPosition called_at;          /* if it is inlined */
    struct CxpInstance *same_entry; /* another inlined copy of the function that is entered at this address. Owned */
    const char *caveat;             /* why a probe here may miss calls, or NULL */
} CxpInstance;

/* From a subprogram, or from an inlined copy in the subprogram @host. NULL, and why, if it never runs. */
CxpInstance *cxp_instance_of_die(CxpProgram *program, Dwarf_Die *die, Dwarf_Die *host, const char **why_not);
/* Just that reason, or NULL and the entry. It is much the cheaper. */
const char *cxp_instance_check(CxpProgram *program, Dwarf_Die *die, Dwarf_Die *host, uint64_t *entry);
/* Code at @entry that the DWARF does not describe. @symbol, which may be NULL, gives its extent. */
CxpInstance *cxp_instance_at(CxpProgram *program, const CxpFunction *function, uint64_t entry, const CxpSymbol *symbol);
void cxp_instance_free(CxpInstance *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpInstance, cxp_instance_free)
