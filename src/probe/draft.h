/* Which of a spec's probes share an event. */
#pragma once
#include "probe/field.h"
#include "probe/resolve.h"

typedef struct CxpDraftSite {
    CxpProgram *program;
    const CxpSite *site;
    GPtrArray *fields; /* CxpField */
} CxpDraftSite;

/* An event that has yet to get its number. All its sites have the same fields. */
typedef struct CxpDraft {
    char *group, *stem;
    bool is_uretprobe;
    GArray *sites; /* CxpDraftSite */
} CxpDraft;

/* The CxpDraft for the @answers to one spec, which they borrow. */
GPtrArray *cxp_drafts_new(const GPtrArray *answers, bool split_sites, GError **error);
