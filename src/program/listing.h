/* The names of all functions that have code, from the symbols and the DWARF together. */
#pragma once
#include "name/filter.h"
#include "program/program.h"

typedef struct CxpListed {
    const char *name;
    const char *identity; /* finds just this function: its symbol without suffixes, or else its signature */
} CxpListed;

typedef struct CxpListing {
    GArray *functions; /* CxpListed, sorted by name and then by identity; no two are alike */
    GPtrArray *texts;  /* the GStringChunks that hold those strings which are not the program's */
} CxpListing;

/* @filter and @no_demangle are those of CxxprobeFunctionOptions. The result must not outlive @program. */
CxpListing *cxp_listing_new(CxpProgram *program, const CxpFilter *filter, bool no_demangle, GError **error);
void cxp_listing_free(CxpListing *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpListing, cxp_listing_free)
