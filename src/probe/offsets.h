/* Sites that are given by number: FUNC+OFFSET and 0xOFFSET. They are checked, and never moved. */
#pragma once
#include "probe/findings.h"

void cxp_offsets_find_in_functions(CxpFindings *findings, const GPtrArray *instances, uint64_t offset);
bool cxp_offsets_find_in_file(CxpFindings *findings, uint64_t file_offset, GError **error);
