/* Where an inlined copy is entered. Its DIE names one address, but an optimiser that unrolls a loop or duplicates a
 * block around the call makes more. */
#pragma once
#include "site/line_starts.h"

/* A quick test of the @count copies in one host. If it holds, each is entered only
 * where its DIE says. @table is the host's, and indexed; it may be NULL if no entry is marked. */
bool cxp_copy_starts_are_plain(CxpFlow *flow, CxpLineTable *table, const CxpInstance *const *entries, size_t count);

typedef struct CxpCopyStarts CxpCopyStarts;

/* The full answer. It borrows @host. */
CxpCopyStarts *cxp_copy_starts_new(const CxpHostLines *host);
void cxp_copy_starts_free(CxpCopyStarts *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpCopyStarts, cxp_copy_starts_free)
/* As CxpLineStart; NULL if its DIE's entry is the one, and none if another copy's start counts its calls. A start's
 * copy is CXP_NO_COPY if it may be another's. */
GArray *cxp_copy_starts_find(CxpCopyStarts *self, const CxpInstance *copy);
/* Whether @statement is what a copy that was merged with another has kept of the statements that they now share. */
bool cxp_copy_starts_is_leftover(const CxpCopyStarts *self, uint32_t statement);
