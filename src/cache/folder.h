/* The cache's folder: where it is, who may have written to it, and how large it may grow.
 * An entry is up to three files, NAME.index, NAME.seal and NAME.part. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define CXP_CACHE_NAME_LENGTH 32

typedef enum CxpCacheFile {
    CXP_CACHE_INDEX,
    CXP_CACHE_SEAL, /* vouches that the index is as it was when last checked; its time is that of the last use */
    CXP_CACHE_PART, /* empty after a program's first use; the index is written here, and then renamed */
    CXP_CACHE_FILE_COUNT,
} CxpCacheFile;

typedef struct CxpCacheFolder {
    char *path;
    int fd; /* -1 until the folder exists */
    uint64_t limit;
} CxpCacheFolder;

typedef struct CxpCacheItem {
    char name[CXP_CACHE_NAME_LENGTH + 1];
    uint64_t bytes;
    int64_t used_at; /* in microseconds */
} CxpCacheItem;

/* PERMISSION if another user could write to it, or put something else in its place. It need not exist. */
CxpCacheFolder *cxp_cache_folder_open(GError **error);
bool cxp_cache_folder_create(CxpCacheFolder *self, GError **error);
void cxp_cache_folder_free(CxpCacheFolder *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpCacheFolder, cxp_cache_folder_free)

/* How large one file may be. Past the limit of ulimit -f, a write would kill the process. */
uint64_t cxp_cache_folder_file_limit(const CxpCacheFolder *self);
/* As openat(). A file that another user could have written is deleted, and counts as absent. */
int cxp_cache_folder_open_file(const CxpCacheFolder *self, const char *name, CxpCacheFile which, int flags,
                               struct stat *status);
/* Makes the part the index. */
bool cxp_cache_folder_publish(const CxpCacheFolder *self, const char *name, GError **error);
bool cxp_cache_folder_remove(const CxpCacheFolder *self, const char *name, GError **error);

/* CxpCacheItem, the one last used first. */
GArray *cxp_cache_folder_list(const CxpCacheFolder *self);
/* Removes the entries that have been unused for longest, other than @kept, until @room more bytes would fit. */
void cxp_cache_folder_trim(const CxpCacheFolder *self, uint64_t room, const char *kept);
