/* The index of a .dwp (.debug_cu_index, .debug_tu_index): which part of each section belongs to a unit. */
#pragma once
#include "scan/unit.h"

/* Whether its index can be read at all. */
bool cxp_package_check(const CxpElfFile *package, GError **error);
/* Narrows @source, which is the whole package, to the unit with @id. False if it has none, or is damaged. */
bool cxp_package_find(CxpUnitSource *source, uint64_t id, bool is_type);
