/* A list of events as plain data: what specs gave, what an export holds, or what the kernel lists. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>
#include <sys/stat.h>

/* Which file a path led to, and how it was then. */
typedef struct CxpFileIdentity {
    uint64_t device, inode, size, modified_ns;
} CxpFileIdentity;

/* Every CxxprobeFile is the head of one of these. */
typedef struct CxpEventFile {
    CxxprobeFile shown;
    const char *own_path;     /* as the program sees it */
    const char *listed_path;  /* as the kernel lists it; NULL until it does */
    CxpFileIdentity identity; /* zero if unknown */
    unsigned machine;         /* its ELF machine, once the program has been read */
} CxpEventFile;

/* Who chose an event's name, from the strongest claim to the weakest. */
typedef enum CxpNaming {
    CXP_NAMED_OUTRIGHT,
    CXP_NAMED_BY_POINT,
    CXP_NAMED_BY_GLOB, /* nobody did, so it may be numbered without being forced */
} CxpNaming;

typedef struct CxpEvent {
    CxxprobeEvent shown;
    GArray *sites;    /* CxxprobeSite; @shown points into it */
    const char *stem; /* the name before it was numbered and shortened, without __return; or NULL */
    CxpNaming naming;
} CxpEvent;

typedef struct CxxprobeEvents {
    GPtrArray *events; /* CxpEvent */
    GPtrArray *files;  /* CxpEventFile */
    GStringChunk *strings;
    char *text;         /* what was parsed, if strings point into it */
    GPtrArray *lenders; /* other lists that these events point into, and that are freed with them */
} CxpEvents;

CxpEvents *cxp_events_new(void);
void cxp_events_free(CxpEvents *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpEvents, cxp_events_free)

/* A copy of @text that lives as long as @self; equal texts share one. NULL stays NULL. */
const char *cxp_events_keep(CxpEvents *self, const char *text);
/* These append a zeroed item, which belongs to @self. */
CxpEvent *cxp_events_add(CxpEvents *self);
CxpEventFile *cxp_events_add_file(CxpEvents *self);

void cxp_event_add_site(CxpEvent *self, const CxxprobeSite *site);
/* Makes @self a copy of @lender, whose list must outlive it. */
void cxp_event_borrow(CxpEvent *self, const CxpEvent *lender);
/* "GROUP:EVENT" */
char *cxp_event_full_name(const CxpEvent *self);
/* A set of CxpEvent that goes by group and name. It owns nothing. @events, which it starts with, may be NULL. */
GHashTable *cxp_event_set_new(const GPtrArray *events);

CxpFileIdentity cxp_file_identity(const struct stat *status);
/* Fails if the file at @path is no longer the one that was read as @identity, or has been written since. */
bool cxp_file_check_unchanged(const char *path, CxpFileIdentity identity, GError **error);
/* Makes @self stand for @program. */
void cxp_event_file_set(CxpEventFile *self, CxpEvents *owner, const CxxprobeProgram *program);

static inline CxpEventFile *cxp_site_file(const CxxprobeSite *site)
{
    return (CxpEventFile *)site->file;
}
