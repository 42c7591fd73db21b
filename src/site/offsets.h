/* Sites that are given by number: FUNC+OFFSET and 0xOFFSET. They are checked, and never moved. */
#pragma once
#include "site/findings.h"

void cxp_offsets_find_in_functions(CxpFindings *findings, const GPtrArray *instances, uint64_t offset);
bool cxp_offsets_find_in_file(CxpFindings *findings, uint64_t file_offset, GError **error);
/* The same check, with no debug info if the unwind table tells enough. With @is_entry, a function must start there. */
bool cxp_offsets_check(CxpFindings *findings, uint64_t file_offset, bool is_entry, uint64_t *addr, GError **error);
