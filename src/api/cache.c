#include "cache/cache.h"
#include "api/error.h"
#include "cache/store.h"
#include "program/program.h"

typedef struct Listing {
    CxxprobeCache shown;
    GArray *entries;
    GStringChunk *texts;
} Listing;

static bool build(CxpProgram *program, GError **error)
{
    CxpDwarf *dwarf = NULL;
    if (!cxp_program_dwarf(program, &dwarf, error))
        return false;
    if (dwarf)
        return cxp_cache_build(cxp_program_cache(program), error);
    g_autofree char *advice = cxp_binary_debug_advice(cxp_program_binary(program));
    return cxp_fail(error, CXXPROBE_ERROR_ABSENT, "%s has no debug info to index. %s", cxxprobe_program_path(program),
                    advice);
}

bool cxxprobe_cache_build(CxxprobeProgram *program, CxxprobeError **error)
{
    GError *cause = NULL;
    build(program, &cause);
    return cxp_error_conclude(program, cause, error);
}

/* A program's index and its memos show as one entry, and a mere mark as none. */
static void add_item(Listing *self, const CxpCacheFolder *folder, const CxpCacheItem *item)
{
    if (!item->bytes)
        return;
    self->shown.bytes += item->bytes;
    g_autofree char *path = cxp_store_describe(folder, item->name);
    CxxprobeCacheEntry entry = {g_string_chunk_insert_const(self->texts, path ? path : ""), item->bytes,
                                item->used_at / G_USEC_PER_SEC};
    for (guint i = 0; i < self->entries->len; i++) {
        CxxprobeCacheEntry *earlier = &g_array_index(self->entries, CxxprobeCacheEntry, i);
        if (earlier->path == entry.path) {
            earlier->bytes += entry.bytes;
            return;
        }
    }
    g_array_append_val(self->entries, entry);
}

CxxprobeCache *cxxprobe_cache_list(CxxprobeError **error)
{
    GError *cause = NULL;
    g_autoptr(CxpCacheFolder) folder = cxp_cache_folder_open(&cause);
    if (!folder) {
        cxp_error_export(cause, error);
        return NULL;
    }
    Listing *self = g_new0(Listing, 1);
    self->entries = g_array_new(false, false, sizeof(CxxprobeCacheEntry));
    self->texts = g_string_chunk_new(1024);
    g_autoptr(GArray) items = cxp_cache_folder_list(folder);
    for (guint i = 0; i < items->len; i++)
        add_item(self, folder, &g_array_index(items, CxpCacheItem, i));
    self->shown.folder = g_string_chunk_insert(self->texts, folder->path);
    self->shown.limit = folder->limit;
    self->shown.entries = (const CxxprobeCacheEntry *)self->entries->data;
    self->shown.count = self->entries->len;
    return &self->shown;
}

void cxxprobe_cache_free(CxxprobeCache *cache)
{
    Listing *self = (Listing *)cache;
    if (!self)
        return;
    g_array_unref(self->entries);
    g_string_chunk_free(self->texts);
    g_free(self);
}

bool cxxprobe_cache_clear(CxxprobeError **error)
{
    GError *cause = NULL;
    g_autoptr(CxpCacheFolder) folder = cxp_cache_folder_open(&cause);
    if (!folder)
        return cxp_error_export(cause, error);
    g_autoptr(GArray) items = cxp_cache_folder_list(folder);
    for (guint i = 0; i < items->len; i++)
        if (!cxp_cache_folder_remove(folder, g_array_index(items, CxpCacheItem, i).name, &cause))
            return cxp_error_export(cause, error);
    return true;
}
