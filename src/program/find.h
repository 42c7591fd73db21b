/* The first question: from a name to every instance of the functions that it names. */
#pragma once
#include "name/pattern.h"
#include "program/function.h"
#include "program/instance.h"

typedef struct CxpQuery {
    const CxpPattern *pattern;
    const char *source; /* only functions from files whose path ends so; or NULL */
    bool no_inlines;
    bool only_counts; /* to count each function's sites: code that several share is given for each, and is no error */
} CxpQuery;

typedef struct CxpMatches {
    GPtrArray *instances; /* CxpInstance, in address order. Their functions belong to the program */
    /* Code that was split off from those instances (.part) or inlined back, as CxpInstance. Entering it is no call,
     * but it holds lines and exits of theirs. */
    GPtrArray *parts;
    /* For saying why there is no instance. */
    unsigned without_code;  /* definitions that matched, but were optimised out or dropped by the linker */
    unsigned only_inlined;  /* copies left out by @no_inlines */
    unsigned other_source;  /* functions left out by @source */
    unsigned missing_units; /* split units whose .dwo is gone */
} CxpMatches;

/* Tells of questions to come, so that one pass over the DWARF serves them all. Keeps no pointer. */
bool cxp_find_prepare(CxpProgram *program, const CxpPattern *const *patterns, size_t count, GError **error);

/* No instance is no error. AMBIGUOUS if one cannot be counted alone, since the linker folded another into it. */
CxpMatches *cxp_find(CxpProgram *program, const CxpQuery *query, GError **error);
void cxp_matches_free(CxpMatches *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpMatches, cxp_matches_free)

/* Says that inlined copies cannot be seen, once for each program. */
void cxp_warn_of_symbols_only(CxpProgram *program);
