/* Passes over a million sites mostly wait for memory. */
#pragma once
#include <stddef.h>

#define CXP_CACHE_LINE_BYTES 64

/* Has the processor fetch an object that will be read soon. It may be NULL. */
static inline void cxp_prefetch(const void *object, size_t size)
{
    for (size_t at = 0; object && at < size; at += CXP_CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)object + at);
}
