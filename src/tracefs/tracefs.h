/* The kernel's tracing file system, and its one machine-wide list of uprobes. */
#pragma once
#include "base/error.h"

/* How the alias of a path begins. It means nothing to whoever reads the list. */
#define CXP_ALIAS_PREFIX "/proc/self/fd/"

typedef struct CxpTracefs CxpTracefs;

/* Mounts tracefs if it is not mounted. */
CxpTracefs *cxp_tracefs_open(bool for_writing, GError **error);
void cxp_tracefs_free(CxpTracefs *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpTracefs, cxp_tracefs_free)

/* The folder where it is mounted. */
const char *cxp_tracefs_root(const CxpTracefs *self);
/* Waits until no other cxxprobe is changing the list, and keeps them out until @self is freed. @listener hears
 * of the seconds that pass. @interrupted may be NULL. */
bool cxp_tracefs_lock(CxpTracefs *self, const CxxprobeListener *listener, bool (*interrupted)(void *data), void *data,
                      GError **error);

/* The text of uprobe_events. */
char *cxp_tracefs_read(CxpTracefs *self, GError **error);
/* Appends one line, which has no newline. The error quotes the kernel's reason, where it logs one. */
bool cxp_tracefs_write(CxpTracefs *self, const char *line, GError **error);
/* The same for a line that may well fail: returns 0, or the errno. */
int cxp_tracefs_try(CxpTracefs *self, const char *line);
/* Deletes an event with all its sites. ABSENT if there is none, BUSY if it is being recorded. */
bool cxp_tracefs_delete(CxpTracefs *self, const char *group, const char *name, GError **error);

/* What to write in a definition for @path: itself or, if the kernel's parser would trip over it, an alias that holds
 * until @self is freed. The probe outlives the alias. Borrowed. */
const char *cxp_tracefs_spell_path(CxpTracefs *self, const char *path, GError **error);
