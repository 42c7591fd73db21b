/* The records of a whole recording, from its one file or its several, in time order. */
#pragma once
#include "samples/header.h"

typedef struct CxpSources CxpSources;

/* Reads @header from @fd, which is borrowed. @folder holds the data.N files of perf record --threads, or is NULL.
 * Damage among the records is no error: the origin's listener hears of it. */
CxpSources *cxp_sources_open(int fd, const char *name, const char *folder, CxpHeader *header, GError **error);
void cxp_sources_free(CxpSources *self);

/* The next of the kernel's records, which lasts until the next call. perf's own go to the header.
 * Not to be called again once it has returned false. */
bool cxp_sources_next(CxpSources *self, CxpBytes *record);
