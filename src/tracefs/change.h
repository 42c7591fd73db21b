/* A change to the kernel's list: it holds the lock, knows what was there, and keeps the ledger in step.
 * add.c and remove.c make the changes that the public header describes. */
#pragma once
#include "probe/events.h"
#include "tracefs/tracefs.h"

bool cxp_change_add(CxpEvents *wanted, const CxxprobeChangeOptions *options, GError **error);
bool cxp_change_remove(const CxxprobeSelection *selection, const CxxprobeChangeOptions *options, CxpEvents **chosen,
                       GError **error);

typedef struct CxpChange {
    const CxxprobeChangeOptions *options;
    const char *group; /* or NULL */
    CxpTracefs *tracefs;
    CxpEvents *listed;  /* the list as it was, with the ledger applied */
    GPtrArray *arrived; /* CxpEvent that are in the list now, and were not or had no record */
    GHashTable *gone;   /* those of @listed that are not any more */
} CxpChange;

/* @self->listed will live as long as @result does, whose events may so point into it. With a @group, it
 * has only the names in that group, and the change can only delete. */
bool cxp_change_begin(CxpChange *self, CxpEvents *result, const CxxprobeChangeOptions *options, const char *group,
                      GError **error);
/* Writes the ledger, and lets other runs in. */
void cxp_change_end(CxpChange *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CxpChange, cxp_change_end)

bool cxp_change_is_interrupted(const CxpChange *self);
/* Deletes an event of @listed, and sets its outcome: none if there is no such uprobe. */
bool cxp_change_delete(CxpChange *self, CxpEvent *event, GError **error);

/* What an event was asked for with. Equal for the events of equal requests. */
char *cxp_change_origin(const char *target, const char *spec);
/* Whether @event has a record, and its origin is in the set @origins. */
bool cxp_change_came_from(const CxxprobeEvent *event, GHashTable *origins);
