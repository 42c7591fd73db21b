/* Searching a table of strings that each end in a NUL, such as .strtab or .debug_str. One pass over the table is much
 * quicker than a look at each string where it is used. */
#pragma once
#include "base/range.h"
#include "base/reader.h"

/* The strings that contain the @size bytes of @text, at least one, as CxpRange of offsets, in order. Linkers let
 * strings share their tails, so one that starts anywhere in such a range may have them. It uses all cores. */
GArray *cxp_string_table_search(CxpBytes table, const char *text, size_t size);
