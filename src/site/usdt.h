/* The sites of USDT markers, and their semaphores. */
#pragma once
#include "site/findings.h"

bool cxp_usdt_find(CxpFindings *findings, const CxpSpec *spec, GError **error);
/* Whether a marker at @addr has the semaphore that the kernel would raise at @file_offset. */
bool cxp_usdt_check_semaphore(const CxpBinary *binary, uint64_t addr, uint64_t file_offset, GError **error);
