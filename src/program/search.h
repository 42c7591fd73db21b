/* One run of cxp_find(), as its steps share it. Each step is in a file of its own. */
#pragma once
#include "program/catalog.h"
#include "program/find.h"

typedef struct CxpSearch {
    CxpProgram *program;
    const CxpQuery *query;
    CxpDwarf *dwarf; /* NULL without debug info */
    CxpSymbols *symbols;
    const GPtrArray *named_symbols; /* those that the pattern matches */
    const char *source, *version;   /* what the query's @source turned out to be */
    GPtrArray *ifuncs;              /* among those symbols */

    CxpMatches *matches;
    GHashTable *taken;           /* the CxpRecord, by their DIE, whose bodies have been added */
    GHashTable *bodies;          /* the entry of each out-of-line body that has been added or ruled out */
    GHashTable *hosts;           /* for such an entry, the unit that describes it */
    GHashTable *implementations; /* the instances that an IFUNC led to */
} CxpSearch;

/* An address as a key of those tables. */
static inline gpointer cxp_search_key(uint64_t addr)
{
    return GSIZE_TO_POINTER(addr);
}

/* find.c. Tells the listener that code of @function at @addr is no site. */
void cxp_search_skip(const CxpSearch *self, const CxpFunction *function, uint64_t addr, const char *why);

/* search_dwarf.c */
bool cxp_search_add_by_name(CxpSearch *self, GError **error);
/* Comes after the symbols: for a name that is not spelled as the demangler and the DWARF agree to. */
bool cxp_search_add_by_other_spellings(CxpSearch *self, GError **error);
/* Every instance of @function, which the pattern has named by an alias. */
bool cxp_search_add_function(CxpSearch *self, const CxpFunction *function, GError **error);

/* search_bodies.c */
/* Adds the instances of @records, which holds CxpRecord that match. Their DIEs are read on all cores. */
bool cxp_search_add_records(CxpSearch *self, const GPtrArray *records, GError **error);
/* The subprogram that starts at @entry, as an instance. True with *@instance NULL if there is none. */
bool cxp_search_body_at(CxpSearch *self, uint64_t entry, CxpInstance **instance, GError **error);

/* search_symbols.c */
/* The functions' symbols that @pattern matches, and their thunks. They belong to the program. */
const GPtrArray *cxp_search_matching_symbols(CxpProgram *program, const CxpPattern *pattern, GError **error);
/* Comes first: what the DWARF says of a resolver, or of an old version, must not make it a site. */
void cxp_search_rule_out_symbols(CxpSearch *self);
bool cxp_search_add_by_symbol(CxpSearch *self, GError **error);

/* search_ifunc.c */
bool cxp_search_add_implementations(CxpSearch *self, const CxpSymbol *ifunc, GError **error);

/* search_thunks.c */
void cxp_search_add_thunks(CxpSearch *self);
/* Comes last, when the instances are in order. */
void cxp_search_note_copies_in_thunks(CxpSearch *self);

/* search_wrappers.c */
void cxp_search_drop_wrappers(CxpSearch *self);

/* search_folding.c */
/* Whether @symbol, at the entry of @body, is another function's and no mere alias. */
bool cxp_search_is_folded(CxpSearch *self, const CxpSymbol *symbol, const CxpInstance *body, bool *folded,
                          GError **error);
bool cxp_search_check_folding(CxpSearch *self, GError **error);
