/* Clang keeps one copy of code that several lines, or several inlined copies of one line, have in common. It gives
 * that to one of the copies, and to line 0 if the lines differ. */
#pragma once
#include "site/host_lines.h"

typedef enum CxpSharing {
    CXP_SHARING_NONE,
    CXP_SHARING_SOME, /* a run of another copy may go on here */
    CXP_SHARING_ALL,  /* only such runs come here, from several places */
} CxpSharing;

/* Of the call, store or branch @anchor in @copy. Runs are of its line, or with @is_whole_copy, of its function. */
CxpSharing cxp_sharing_at(const CxpHostLines *host, uint32_t copy, uint32_t anchor, bool is_whole_copy);
/* Whether the next thing after the instruction @index is to join others at a call or a store of line 0. */
bool cxp_leads_to_shared_effect(const CxpHostLines *host, uint32_t index);
/* Whether a copy of the function seems to run a line of which it has no code: it has shared code in its place, or what
 * follows a test but not the test. The @count pieces are all that the line has in that function. */
bool cxp_line_may_be_hidden(const CxpHostLines *host, const CxpPiece *pieces, size_t count);
