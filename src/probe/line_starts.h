/* Where a run of a source line starts. A line has many pieces, and the probes go on just so many of them that each run
 * passes one. A loop's head runs once more than its body; a loop that is all on one line is one run. */
#pragma once
#include "probe/host_lines.h"

typedef struct CxpLineStart {
    uint32_t copy, instruction;
    uint32_t view; /* or CXP_NO_VIEW */
    const char *caveat;
} CxpLineStart;

/* Both take the @count pieces of one line, and append CxpLineStart. */

/* By GCC's statement rows, for all copies of one function. */
void cxp_line_starts_by_statements(const CxpHostLines *host, const CxpPiece *pieces, size_t count, GArray *starts);
/* By the instructions of one copy. */
void cxp_line_starts_by_code(const CxpHostLines *host, const CxpPiece *pieces, size_t count, GArray *starts);
