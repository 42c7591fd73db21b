/* Lines in the loops of the source. An optimiser must keep each of their calls. It need not keep a turn for the rest:
 * it vectorises, takes tests out, and replaces a whole loop with a formula or with memset(). */
#pragma once
#include "site/line_starts.h"

/* Gives a caveat to those of @starts whose loop is not as it was written. Both they and the @count pieces are those of
 * one line in all copies of one function. */
void cxp_line_loops_check(const CxpHostLines *host, const CxpPiece *pieces, size_t count, GArray *starts);
