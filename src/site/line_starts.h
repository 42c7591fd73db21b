/* Where a run of a source line starts. A line has many pieces, and the probes go on just so many of them that each run
 * passes one. A loop's head runs once more than its body; a loop that is all on one line is one run. */
#pragma once
#include "site/host_lines.h"

typedef struct CxpLineStart {
    uint32_t copy, instruction;
    uint32_t view;        /* or CXP_NO_VIEW */
    bool is_before_label; /* only the way in from the instruction before counts, and not the jumps to it */
    const char *caveat;
} CxpLineStart;

#define CXP_CAVEAT_LOOP_HEAD "it is the head of a loop, whose test the optimiser may have copied, moved or dropped"
#define CXP_CAVEAT_OWN_LOOP "it starts inside a loop of its own code, so each turn is a hit"

/* The start at one of GCC's statement rows. */
CxpLineStart cxp_line_start_at(const CxpHostLines *host, uint32_t copy, uint32_t statement);
/* Adds @site for @start, or else a miss. */
void cxp_line_start_place(CxpHostLines *host, const CxpLineStart *start, CxpSite site);

/* Both take the @count pieces of one line, and append CxpLineStart. */

/* By GCC's statement rows, for all copies of one function. */
void cxp_line_starts_by_statements(const CxpHostLines *host, const CxpPiece *pieces, size_t count, GArray *starts);
/* By the instructions of one copy. With @is_whole_copy, they are all that it has, and a run is a call. True if some
 * of them are left to the starts of other copies. */
bool cxp_line_starts_by_code(const CxpHostLines *host, const CxpPiece *pieces, size_t count, bool is_whole_copy,
                             GArray *starts);
