/* Decides what the sites and misses that were found amount to, and tells the listener. */
#pragma once
#include "site/findings.h"

/* Sorts the sites. A function or marker with a miss that is not tolerable is an error, or if @is_glob is left out with
 * a warning. So is a result without a site, or with too many. @point names the question in messages. */
bool cxp_verdict(CxpFindings *findings, const char *point, bool is_glob, GError **error);
