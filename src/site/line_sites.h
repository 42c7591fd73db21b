/* The sites of FUNC:LINE, SRC:LINE and ;PATTERN: one hit each time the line runs, in every copy of it. */
#pragma once
#include "site/findings.h"

/* @matches are those of the spec's function, or NULL if it names none. */
bool cxp_line_sites_find(CxpFindings *findings, const CxpSpec *spec, const CxpMatches *matches, GError **error);
