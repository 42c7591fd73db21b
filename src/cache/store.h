/* Puts entries into the folder and gets them back, whole or not at all, while other runs do the same. */
#pragma once
#include "base/mapped.h"
#include "cache/entry.h"

typedef struct CxpStored {
    int fd;
    CxpMapped *mapped;
    CxpBytes file;
    const CxpEntryHeader *header;
} CxpStored;

/* NULL if there is none. One that is damaged is discarded. */
CxpStored *cxp_store_load(const CxpCacheFolder *folder, const char *name);
void cxp_stored_free(CxpStored *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpStored, cxp_stored_free)
/* Leaves a mark in its place. */
void cxp_store_discard(const CxpCacheFolder *folder, const char *name);
/* The debug file that the entry is for; NULL if it cannot be read. */
char *cxp_store_describe(const CxpCacheFolder *folder, const char *name);

/* Notes that the entry was wanted. True if that had been noted before. */
bool cxp_store_mark(const CxpCacheFolder *folder, const char *name);

typedef struct CxpStoreJob {
    const char *name, *debug_path;
    uint64_t most_bytes;
    bool waits; /* for another run that is writing the same entry; or else fails */
    bool (*write_blocks)(void *data, CxpEntryWriter *writer, GError **error);
    void *data;
} CxpStoreJob;

/* Makes room for the entry, and writes it. */
bool cxp_store_write(const CxpCacheFolder *folder, const CxpStoreJob *job, GError **error);
