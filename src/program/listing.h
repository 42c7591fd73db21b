/* The names of all functions that have code, from the symbols and the DWARF together. */
#pragma once
#include "name/filter.h"
#include "program/catalog.h"

/* All zero is every function, demangled. */
typedef struct CxpSelection {
    const CxpFilter *filter;
    bool no_reserved; /* leave out the names that begin with an underscore, unless they are mangled */
    bool no_demangle;
    bool only_symbols;
    /* If set, a quick test on any thread, which rules out records that the caller has no use for. */
    bool (*may_have)(const void *data, const CxpRecord *record);
    const void *data;
} CxpSelection;

bool cxp_selection_has(const CxpSelection *self, const char *name);

typedef struct CxpListed {
    const char *name;
    const char *symbol;      /* or mangled linkage name, without suffixes; NULL if it has neither */
    const CxpRecord *record; /* in that case */
} CxpListed;

typedef struct CxpListing {
    GArray *functions; /* CxpListed, sorted by name. Overloads, and a constructor's variants, each have their own */
    GArray *records;
    GPtrArray *texts; /* the GStringChunks that hold those strings which are not the program's */
} CxpListing;

/* The result borrows from @program. */
CxpListing *cxp_listing_new(CxpProgram *program, const CxpSelection *selection, GError **error);
void cxp_listing_free(CxpListing *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpListing, cxp_listing_free)
