/* GCC keeps one copy of the code that several branches end with. If that code starts with an inlined call, each branch
 * keeps its DIE and its mark, and one call would pass them all. */
#pragma once
#include "site/line_starts.h"

/* An inlined copy, and the statement that marks its entry. */
typedef struct CxpMarkedCopy {
    uint32_t copy, mark;
} CxpMarkedCopy;

/* A quick test of the @count entries in one host, which threads may make at once. */
bool cxp_copies_may_be_merged(CxpFlow *flow, const CxpInstance *const *entries, size_t count);

/* Whether each call of @copy goes on through the entry of @other, a copy of the same function, as part of that call. */
bool cxp_copy_is_merged_into(const CxpHostLines *host, CxpMarkedCopy copy, CxpMarkedCopy other);

/* The same for duplicates of one copy: whether @start jumps to another of @starts with no code of @copy and no further
 * statement on the way. */
bool cxp_start_only_jumps_on(const CxpHostLines *host, uint32_t copy, const GArray *starts, const CxpLineStart *start);
/* Whether the copy has no real work of its own left, as one that was merged has not. */
bool cxp_copy_is_idle(const CxpHostLines *host, uint32_t copy);
