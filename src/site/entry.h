/* The sites that fire once for each call of a function, in its out-of-line and its inlined copies. */
#pragma once
#include "site/findings.h"

/* @instances holds CxpInstance. Each host is decoded once, and several at a time. */
bool cxp_entries_find(CxpFindings *findings, const GPtrArray *instances, GError **error);

/* Whether a jump to the entry of @flow goes round a loop, and is no new call. */
bool cxp_entry_is_in_loop(CxpFlow *flow);
