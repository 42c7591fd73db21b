/* What the finders of each kind of site share: the question, the sites so far, and the places that have none. */
#pragma once
#include "code/flow.h"
#include "site/site.h"

typedef struct CxpMiss {
    const CxpInstance *instance;
    uint64_t addr;
    char *reason;
    CxxprobeErrorCode code;
    /* Whether the function's other sites are still of use. They are beside one of a thousand inlined copies, with a
     * warning; they are not beside a missing exit. */
    bool is_tolerable;
    const char *provider, *marker; /* in place of an instance */
} CxpMiss;

typedef struct CxpFindings {
    CxpProgram *program;
    const CxpBinary *binary;
    const CxpArch *arch;
    const CxpSiteOptions *options;
    GArray *sites, *misses; /* CxpSite and CxpMiss, in any order */
    GPtrArray *matches;     /* the CxpMatches that instances belong to */
    GPtrArray *instances;   /* those that were made for an address */

    /* For reading hosts. */
    CxpRangeReader reader;
    GHashTable *declared; /* the CxpPosition of each CxpCode's origin that was met in the reader's unit */
} CxpFindings;

bool cxp_findings_init(CxpFindings *self, CxpProgram *program, const CxpSiteOptions *options, GError **error);
void cxp_findings_clear(CxpFindings *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CxpFindings, cxp_findings_clear)
/* Moves the sites, misses and instances of @other over. That can then only be cleared. */
void cxp_findings_merge(CxpFindings *self, CxpFindings *other);

/* The copies of the functions that @pattern names, which belong to @self. None is an error that says why. */
const CxpMatches *cxp_findings_match(CxpFindings *self, const CxpPattern *pattern, const char *source, GError **error);

/* A site that is meant for @addr, and not yet placed. @instance may be NULL. */
CxpSite cxp_site_meant(CxpSiteKind kind, const CxpInstance *instance, uint64_t addr);
/* Of two sites of one function on one instruction: whether each stands for a call or a run of its own. */
static inline bool cxp_sites_are_two_runs(const CxpSite *a, const CxpSite *b)
{
    return a->meant_addr != b->meant_addr || a->view != b->view;
}
/* Puts @site on an instruction of @flow. */
void cxp_site_put(CxpSite *site, const CxpFlow *flow, uint32_t index);
/* Adds @site on an instruction of @flow. */
void cxp_findings_add(CxpFindings *self, const CxpFlow *flow, uint32_t index, CxpSite site);
/* @miss gives all but the reason. */
void cxp_findings_miss(CxpFindings *self, CxpMiss miss, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The instructions of the out-of-line code that holds @instance. It reads nothing but the program's bytes. */
CxpFlow *cxp_findings_decode_host(const CxpFindings *self, const CxpInstance *instance);

/* An instance for @die, which is @host_die or is inlined into it. It belongs to @self. */
const CxpInstance *cxp_findings_instance_of(CxpFindings *self, Dwarf_Die *host_die, Dwarf_Die *die);
/* A copy of @instance without its DIE, for a site whose variables may be those of another. It belongs to @self. */
const CxpInstance *cxp_findings_without_variables(CxpFindings *self, const CxpInstance *instance);
/* The innermost function at @addr, or else the out-of-line one: by DWARF, or by a symbol. True with NULL if none. */
bool cxp_findings_instance_at(CxpFindings *self, uint64_t addr, bool innermost, const CxpInstance **instance,
                              GError **error);
