/* Names for groups and events: valid, readable, and the same each time. */
#pragma once
#include "probe/events.h"
#include "probe/resolve.h"

/* Whether the kernel takes @name for a group or an event, and it hides none of tracefs's own files. */
bool cxp_event_name_is_valid(const char *name);

/* The group of a subject's events, and their name before numbers, shortening and __return. */
char *cxp_event_group(const CxpAnswer *answer, const CxpSubject *subject);
char *cxp_event_stem(const CxpAnswer *answer, const CxpSubject *subject);
/* The valid name for @stem. @number 0 adds none. */
char *cxp_event_name(const char *stem, unsigned number, bool is_return);

/* Hands out names that are free. */
typedef struct CxpNamer {
    GHashTable *taken;       /* a set of events, from cxp_event_set_new() */
    GHashTable *last_number; /* "GROUP:NAME" -> the highest number tried */
} CxpNamer;

/* The names of @events, which may be NULL, are taken from the start. */
void cxp_namer_init(CxpNamer *self, const GPtrArray *events);
void cxp_namer_clear(CxpNamer *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CxpNamer, cxp_namer_clear)

/* Takes @event's name for it, and returns NULL; or returns the event that has it. */
const CxpEvent *cxp_namer_claim(CxpNamer *self, CxpEvent *event);
/* Renames @event, which is of @owner and has claimed nothing, to the first free of NAME_1, NAME_2, ... */
void cxp_namer_number(CxpNamer *self, CxpEvents *owner, CxpEvent *event);
