/* Finds the functions of an index by key. */
#pragma once
#include "scan/index.h"

/* Fills in @index->lookup, unless it has been. */
void cxp_lookup_build(CxpIndex *index);
/* The entries among which are all those with @key. */
const CxpIndexKey *cxp_lookup_bucket(const CxpIndex *index, uint32_t key, size_t *count);
/* Whether each bucket lies among the entries, and each entry names a function that @index has. */
bool cxp_lookup_is_sound(const CxpIndex *index);
