/* The names of all functions that have code, from the symbols and the DWARF together. */
#pragma once
#include "name/filter.h"
#include "program/catalog.h"

typedef struct CxpListed {
    const char *name;
    const char *symbol;      /* or linkage name, without suffixes; NULL if it has neither */
    const CxpRecord *record; /* in that case */
} CxpListed;

typedef struct CxpListing {
    GArray *functions; /* CxpListed, sorted by name. Overloads, and a constructor's variants, each have their own */
    GArray *records;
    GPtrArray *texts; /* the GStringChunks that hold those strings which are not the program's */
} CxpListing;

/* @filter and @no_demangle are those of CxxprobeFunctionOptions. The result borrows from @program. */
CxpListing *cxp_listing_new(CxpProgram *program, const CxpFilter *filter, bool no_demangle, GError **error);
void cxp_listing_free(CxpListing *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpListing, cxp_listing_free)
