/* The .dwo and .dwp files that an index was made from, or that were missing then. */
#pragma once
#include "scan/split.h"

/* Strings that each end in a NUL; none if no unit is split. */
GString *cxp_companions_describe(const CxpBinary *binary, const CxpSplits *splits);
/* Whether a scan would now look for the same files, and find each as it was. */
bool cxp_companions_are_unchanged(const CxpBinary *binary, CxpBytes description);
