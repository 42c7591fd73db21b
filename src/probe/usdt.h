/* The sites of USDT markers, and their semaphores. */
#pragma once
#include "probe/findings.h"

bool cxp_usdt_find(CxpFindings *findings, const CxpSpec *spec, GError **error);
