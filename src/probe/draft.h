/* Which of a spec's probes share an event. */
#pragma once
#include "probe/resolve.h"
#include "value/field.h"

typedef struct CxpDraftSite {
    CxpProgram *program;
    const CxpSite *site;
    GPtrArray *fields; /* CxpField. Sites without any share one empty array */
    unsigned copy;     /* how many sites of the draft before it have the same address and fields */
} CxpDraftSite;

/* An event that has yet to get its number. All its sites have the same fields. */
typedef struct CxpDraft {
    char *group, *stem;
    bool is_uretprobe;
    bool numbers_copies; /* some site's @copy is not 0 */
    GArray *sites;       /* CxpDraftSite */
} CxpDraft;

/* The CxpDraft for the @answers to one spec, which they borrow. */
GPtrArray *cxp_drafts_new(const GPtrArray *answers, bool split_sites, GError **error);
/* Appends " NAME=FETCH:TYPE" for each field of @site. */
void cxp_draft_append_fields(const CxpDraft *self, const CxpDraftSite *site, GString *definition);
