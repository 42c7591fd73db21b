/* For tables whose keys are C++ names, which run to thousands of bytes. g_str_hash() takes them one by one. */
#pragma once
#include <glib.h>
#include <isa-l/crc.h>
#include <string.h>

static inline guint cxp_hash_bytes(const char *bytes, size_t size)
{
    return crc32_iscsi((unsigned char *)bytes, (int)MIN(size, G_MAXINT), 0);
}

static inline guint cxp_hash_name(const void *name)
{
    return cxp_hash_bytes(name, strlen(name));
}
