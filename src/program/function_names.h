/* Just the names of a listing. The cache keeps them all, so that a later one needs neither DWARF nor demangling. */
#pragma once
#include "program/listing.h"

typedef struct CxpFunctionNames {
    GPtrArray *names; /* sorted, and no two alike */
    /* One of these holds them. */
    CxpListing *listing;
    GBytes *memo;
} CxpFunctionNames;

/* As cxp_listing_new(). */
CxpFunctionNames *cxp_function_names_new(CxpProgram *program, const CxpSelection *selection, GError **error);
void cxp_function_names_free(CxpFunctionNames *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpFunctionNames, cxp_function_names_free)
