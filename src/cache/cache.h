/* One program's entry in the index cache: its whole index, and its compressed sections inflated. A program's first use
 * leaves a mark, and its second the entry. Only cxp_cache_build() tells of failure; otherwise that just costs time. */
#pragma once
#include "scan/index.h"

typedef struct CxpCache CxpCache;

/* Takes up the entry if there is one. Call it before any DWARF is read. @units and @splits are the binary's own. */
CxpCache *cxp_cache_open(CxpBinary *binary, CxpUnits *units, CxpSplits *splits);
void cxp_cache_free(CxpCache *self);
/* Like cxp_mapped_check(), for the entry that is in use. @self may be NULL. */
bool cxp_cache_check_whole(const CxpCache *self, GError **error);

/* Counts this as a use of the program, unless it has been, and so may build the entry. */
void cxp_cache_use(CxpCache *self);
bool cxp_cache_build(CxpCache *self, GError **error);
/* Whether the entry would spare the inflating of sections, and so helps questions that need no index. */
bool cxp_cache_has_sections_to_copy(const CxpCache *self);
/* The whole index, or NULL. Borrowed. */
CxpIndex *cxp_cache_index(const CxpCache *self);

/* Memos: what other modules have worked out from a program that has an entry. These accept a NULL cache. */
bool cxp_cache_is_warm(const CxpCache *self);
/* NULL if there is none. It is aligned to 8 bytes. */
GBytes *cxp_cache_recall(const CxpCache *self, const char *topic);
void cxp_cache_remember(const CxpCache *self, const char *topic, CxpBytes memo);
