/* Public option structs begin with their size, so that a caller built against an older header keeps working. */
#pragma once
#include <glib.h>
#include <string.h>

/* Fills the zeroed @options from as much of @given as both know. @given may be NULL. */
static inline void cxp_options_import(void *options, size_t size, const void *given)
{
    if (given)
        memcpy(options, given, MIN(size, *(const size_t *)given));
    *(size_t *)options = size;
}
