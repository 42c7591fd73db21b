/* The index cache. The second use of a large program indexes it under $XDG_CACHE_HOME/cxxprobe, which makes later
 * questions instant and changes no answer. */

typedef struct CxxprobeCacheEntry {
    const char *path; /* of the file with the debug info; "" if the entry is unfinished or damaged */
    uint64_t bytes;
    int64_t used_at; /* in seconds since 1970 */
} CxxprobeCacheEntry;

typedef struct CxxprobeCache {
    const char *folder;
    uint64_t bytes, limit;
    const CxxprobeCacheEntry *entries; /* the one last used comes first */
    size_t count;
} CxxprobeCache;

/* Indexes @program now, however small it is, unless that has been done. */
bool cxxprobe_cache_build(CxxprobeProgram *program, CxxprobeError **error);
/* These fail if another user could write to the folder. One that does not exist is empty. */
CxxprobeCache *cxxprobe_cache_list(CxxprobeError **error);
void cxxprobe_cache_free(CxxprobeCache *cache);
bool cxxprobe_cache_clear(CxxprobeError **error);
