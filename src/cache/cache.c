#include "cache/cache.h"

#include "base/error.h"
#include "base/note.h"
#include "cache/companions.h"
#include "cache/sections.h"
#include "cache/store.h"
#include "scan/lookup.h"

/* Less DWARF than this is scanned in about the time that a process takes to start. */
#define MIN_DWARF_BYTES (UINT64_C(12) << 20)
/* An index is at most about this share of the DWARF. */
#define DWARF_PER_INDEX_BYTE 4

struct CxpCache {
    CxpBinary *binary;
    CxpUnits *units;
    CxpSplits *splits;
    CxpCachedSections sections;
    char *name;
    CxpCacheFolder *folder;
    GError *why_no_folder;
    bool was_used;

    CxpStored *stored;
    CxpIndex *index;
    GString *companions; /* set once the entry is known to be in the folder */
};

static const CxxprobeListener *listener_of(const CxpCache *self)
{
    return &cxp_binary_options(self->binary)->listener;
}

static const char *debug_path(const CxpCache *self)
{
    return cxp_elf_file_path(cxp_units_source(self->units)->file);
}

/* A build id alone will not do: two files may claim the same one. */
static void append_identity(GString *inputs, const CxpElfFile *file)
{
    g_autofree char *stamp = cxp_file_stamp(cxp_elf_file_stat(file));
    const char *build_id = cxp_elf_file_build_id(file);
    g_string_append_printf(inputs, "\n%s %s", stamp, build_id ? build_id : "");
}

static char *name_for(const GString *inputs)
{
    char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, inputs->str, (gssize)inputs->len);
    name[CXP_CACHE_NAME_LENGTH] = '\0';
    return name;
}

static char *index_name(const CxpUnits *units)
{
    g_autoptr(GString) inputs = g_string_new(CXP_VERSION " " CXP_SOURCE_DIGEST);
    for (; units; units = cxp_units_supplement(units))
        append_identity(inputs, cxp_units_source(units)->file);
    return name_for(inputs);
}

static void load(CxpCache *self)
{
    g_autoptr(CxpStored) stored = cxp_store_load(self->folder, self->name);
    if (!stored)
        return;
    CxpBytes companions = cxp_entry_block(stored->file, CXP_BLOCK_COMPANIONS);
    g_autoptr(CxpIndex) index = cxp_entry_index(stored->file);
    if (!index || !cxp_companions_are_unchanged(self->binary, companions) ||
        !cxp_cached_sections_map(&self->sections, stored->fd, stored->header)) {
        cxp_store_discard(self->folder, self->name);
        return;
    }
    self->companions = g_string_new_len((const char *)companions.data, (gssize)companions.size);
    cxp_binary_include(self->binary, stored->mapped);
    self->index = g_steal_pointer(&index);
    self->stored = g_steal_pointer(&stored);
}

CxpCache *cxp_cache_open(CxpBinary *binary, CxpUnits *units, CxpSplits *splits)
{
    CxpCache *self = g_new(CxpCache, 1);
    *self = (CxpCache){.binary = binary, .units = units, .splits = splits, .sections = cxp_cached_sections(units)};
    if (!cxp_binary_options(binary)->no_cache)
        self->folder = cxp_cache_folder_open(&self->why_no_folder);
    if (self->folder && !self->folder->limit)
        g_clear_pointer(&self->folder, cxp_cache_folder_free);
    if (self->why_no_folder && self->why_no_folder->code == CXXPROBE_ERROR_INVALID)
        cxp_note(listener_of(self), CXXPROBE_NOTE_WARNING, "%s", self->why_no_folder->message);
    if (self->folder) {
        self->name = index_name(units);
        load(self);
    }
    return self;
}

void cxp_cache_free(CxpCache *self)
{
    if (!self)
        return;
    cxp_index_free(self->index);
    cxp_stored_free(self->stored);
    if (self->companions)
        g_string_free(self->companions, true);
    cxp_cache_folder_free(self->folder);
    g_clear_error(&self->why_no_folder);
    g_free(self->name);
    g_free(self);
}

static void remove_earlier_builds(const CxpCache *self)
{
    g_autoptr(GArray) items = cxp_cache_folder_list(self->folder);
    for (guint i = 0; i < items->len; i++) {
        const char *name = g_array_index(items, CxpCacheItem, i).name;
        g_autofree char *path = strcmp(name, self->name) != 0 ? cxp_store_describe(self->folder, name) : NULL;
        if (g_strcmp0(path, debug_path(self)) == 0)
            cxp_cache_folder_remove(self->folder, name, NULL);
    }
}

static bool write_index(void *data, CxpEntryWriter *writer, GError **error)
{
    CxpCache *self = data;
    if (!cxp_cached_sections_write(&self->sections, writer, listener_of(self), error))
        return false;
    cxp_cached_sections_map(&self->sections, writer->fd, &writer->header);
    if (!self->index && !(self->index = cxp_index_scan(self->units, self->splits, (CxpIndexQuestion){0}, error)))
        return false;
    cxp_lookup_build(self->index);
    g_autoptr(GString) companions = cxp_companions_describe(self->binary, self->splits);
    CxpBytes bytes = {(const uint8_t *)companions->str, companions->len};
    if (!cxp_binary_check_whole(self->binary, error) || !cxp_entry_write_index(writer, self->index, error) ||
        !cxp_entry_write_block(writer, CXP_BLOCK_COMPANIONS, bytes, error))
        return false;
    self->companions = g_steal_pointer(&companions);
    return true;
}

static bool build(CxpCache *self, bool waits, GError **error)
{
    /* First, so that no other program's entry has to make room. */
    remove_earlier_builds(self);
    uint64_t most_bytes = self->sections.inflated_bytes + self->sections.all_bytes / DWARF_PER_INDEX_BYTE;
    CxpStoreJob job = {self->name, debug_path(self), most_bytes, waits, write_index, self};
    return cxp_store_write(self->folder, &job, error);
}

void cxp_cache_use(CxpCache *self)
{
    if (self->was_used || self->index || !self->folder || self->sections.all_bytes < MIN_DWARF_BYTES)
        return;
    self->was_used = true;
    if (cxp_cache_folder_create(self->folder, NULL) && cxp_store_mark(self->folder, self->name))
        build(self, false, NULL);
}

bool cxp_cache_build(CxpCache *self, GError **error)
{
    if (self->why_no_folder) {
        g_propagate_error(error, g_error_copy(self->why_no_folder));
        return false;
    }
    if (!self->folder)
        return cxp_fail(error, CXXPROBE_ERROR_INVALID, "The index cache is turned off.");
    return cxp_cache_is_warm(self) || (cxp_cache_folder_create(self->folder, error) && build(self, true, error));
}

bool cxp_cache_has_sections_to_copy(const CxpCache *self)
{
    return self->sections.inflated_bytes > 0;
}

CxpIndex *cxp_cache_index(const CxpCache *self)
{
    return self->index;
}

bool cxp_cache_check_whole(const CxpCache *self, GError **error)
{
    return !self || !self->stored || cxp_mapped_check(self->stored->mapped, error);
}

bool cxp_cache_is_warm(const CxpCache *self)
{
    return self && self->companions;
}

/* Unlike the index, a memo may depend on the program's own symbols. */
static char *memo_name(const CxpCache *self, const char *topic)
{
    g_autoptr(GString) inputs = g_string_new(self->name);
    g_string_append(inputs, topic);
    append_identity(inputs, cxp_binary_file(self->binary));
    return name_for(g_string_append_len(inputs, self->companions->str, (gssize)self->companions->len));
}

GBytes *cxp_cache_recall(const CxpCache *self, const char *topic)
{
    g_autofree char *name = cxp_cache_is_warm(self) ? memo_name(self, topic) : NULL;
    CxpStored *stored = name ? cxp_store_load(self->folder, name) : NULL;
    if (!stored)
        return NULL;
    cxp_binary_include(self->binary, stored->mapped);
    CxpBytes memo = cxp_entry_block(stored->file, CXP_BLOCK_MEMO);
    return g_bytes_new_with_free_func(memo.data, memo.size, (GDestroyNotify)cxp_stored_free, stored);
}

static bool write_memo(void *data, CxpEntryWriter *writer, GError **error)
{
    return cxp_entry_write_block(writer, CXP_BLOCK_MEMO, *(const CxpBytes *)data, error);
}

void cxp_cache_remember(const CxpCache *self, const char *topic, CxpBytes memo)
{
    g_autofree char *name = cxp_cache_is_warm(self) ? memo_name(self, topic) : NULL;
    if (name && cxp_binary_check_whole(self->binary, NULL))
        cxp_store_write(self->folder, &(CxpStoreJob){name, debug_path(self), memo.size, false, write_memo, &memo},
                        NULL);
}
