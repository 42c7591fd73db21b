/* Just the names of a listing. The cache keeps them all, so that a later one needs neither DWARF nor demangling. */
#pragma once
#include "program/listing.h"

typedef struct CxpRoster {
    GPtrArray *names; /* sorted, and no two alike */
    /* One of these holds them. */
    CxpListing *listing;
    GBytes *memo;
} CxpRoster;

/* As cxp_listing_new(). */
CxpRoster *cxp_roster_new(CxpProgram *program, const CxpSelection *selection, GError **error);
void cxp_roster_free(CxpRoster *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpRoster, cxp_roster_free)
