/* Finds the out-of-line functions that hold code of given source lines. */
#pragma once
#include "site/host_lines.h"

/* The uses of the files whose path ends in @suffix, as CxpSourceUse, by path. None is an error. */
GArray *cxp_line_hosts_find_files(CxpProgram *program, const char *suffix, GError **error);

/* Both look in the units of @uses that know the file of @lines, for code of those or of functions inlined at them. */

/* The set of the numbers of the lines that have some. */
GHashTable *cxp_line_hosts_coded_lines(CxpProgram *program, const GArray *uses, const CxpLineSet *lines,
                                       GError **error);
/* The hosts of that code, as CxpInstance. They belong to @findings. */
GPtrArray *cxp_line_hosts_of_lines(CxpFindings *findings, const GArray *uses, const CxpLineSet *lines, GError **error);

/* One function as written, and an instance in each host that has a copy or a part of it. */
typedef struct CxpWritten {
    const CxpFunction *function;
    CxpPosition defined;
    CxpUnit *unit; /* that says so */
    GPtrArray *hosts;
} CxpWritten;

/* As CxpWritten, by file and line. They borrow from @matches, which are those of @pattern. Functions without debug info
 * are left out, and it is an error if none is left. */
GArray *cxp_line_hosts_of_functions(CxpProgram *program, const CxpPattern *pattern, const CxpMatches *matches,
                                    GError **error);
