/* Checking an index file takes as long as reading it, so a seal records that this very file passed, and has not been
 * written to since. It holds for one boot: that is why an index needs no fsync(), and what finds a disk's errors. */
#pragma once
#include "cache/folder.h"

/* Also marks the entry as used now. */
bool cxp_seal_holds(const CxpCacheFolder *folder, const char *name, const struct stat *index);
void cxp_seal_set(const CxpCacheFolder *folder, const char *name, const struct stat *index);
