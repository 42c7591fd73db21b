/* --index show */
#include "cli/commands.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeCache, cxxprobe_cache_free)

static json_object *entry_object(const CxxprobeCacheEntry *entry)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, "path", cli_json_string(entry->path));
    json_object_object_add(object, "bytes", json_object_new_uint64(entry->bytes));
    json_object_object_add(object, "used_at", json_object_new_int64(entry->used_at));
    return object;
}

static void print_cache(const CxxprobeCache *cache)
{
    g_autofree char *used = g_format_size_full(cache->bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *limit = g_format_size_full(cache->limit, G_FORMAT_SIZE_IEC_UNITS);
    cli_put_text(stdout, cache->folder);
    printf(": %s of %s\n", used, limit);
    for (const CxxprobeCacheEntry *entry = cache->entries; entry < cache->entries + cache->count; entry++) {
        g_autofree char *size = g_format_size_full(entry->bytes, G_FORMAT_SIZE_IEC_UNITS);
        g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(entry->used_at);
        g_autofree char *when = time ? g_date_time_format(time, "%F %R") : g_strdup("");
        printf("  %s %12s  ", when, size);
        cli_put_text(stdout, *entry->path ? entry->path : "(unfinished, or damaged)");
        putchar('\n');
    }
}

bool cli_show_index(json_object *results, CxxprobeError **error)
{
    g_autoptr(CxxprobeCache) cache = cxxprobe_cache_list(error);
    if (cache && !results)
        print_cache(cache);
    for (size_t i = 0; cache && results && i < cache->count; i++)
        json_object_array_add(results, entry_object(&cache->entries[i]));
    return cache;
}
