#include "cache/entry.h"

#include "base/error.h"
#include "scan/lookup.h"
#include <errno.h>
#include <isa-l/crc64.h>
#include <unistd.h>

#define MAGIC "cxxprobe index\n"
#define ALIGNMENT 8

typedef struct StoredUnit {
    uint32_t function_count, body_count, is_missing;
} StoredUnit;

const CxpEntryHeader *cxp_entry_header(CxpBytes file, const char *name)
{
    const CxpEntryHeader *header = (const CxpEntryHeader *)file.data;
    if (file.size < sizeof *header || memcmp(header->magic, MAGIC, sizeof MAGIC) != 0 ||
        memcmp(header->name, name, sizeof header->name) != 0)
        return NULL;
    for (const CxpBlock *block = header->blocks; block < header->blocks + CXP_BLOCK_COUNT; block++)
        if (block->offset > file.size || block->size > file.size - block->offset || block->offset % ALIGNMENT)
            return NULL;
    return header;
}

CxpBytes cxp_entry_block(CxpBytes file, CxpBlockKind kind)
{
    const CxpBlock *block = &((const CxpEntryHeader *)file.data)->blocks[kind];
    return (CxpBytes){file.data + block->offset, block->size};
}

bool cxp_entry_has_right_checksums(CxpBytes file)
{
    for (CxpBlockKind kind = 0; kind < CXP_BLOCK_COUNT; kind++) {
        CxpBytes bytes = cxp_entry_block(file, kind);
        if (crc64_ecma_refl(0, bytes.data, bytes.size) != ((const CxpEntryHeader *)file.data)->blocks[kind].checksum)
            return false;
    }
    return true;
}

CxpIndex *cxp_entry_index(CxpBytes file)
{
    CxpBytes units = cxp_entry_block(file, CXP_BLOCK_UNITS), starts = cxp_entry_block(file, CXP_BLOCK_STARTS),
             keys = cxp_entry_block(file, CXP_BLOCK_KEYS);
    CxpReader functions = cxp_reader_at(cxp_entry_block(file, CXP_BLOCK_FUNCTIONS), 0);
    CxpReader bodies = cxp_reader_at(cxp_entry_block(file, CXP_BLOCK_BODIES), 0);
    g_autoptr(CxpIndex) index = cxp_index_new();
    for (size_t i = 0; i < units.size / sizeof(StoredUnit); i++) {
        StoredUnit stored = ((const StoredUnit *)units.data)[i];
        CxpIndexUnit unit = {(const void *)cxp_reader_take(&functions, stored.function_count * sizeof *unit.functions),
                             (const void *)cxp_reader_take(&bodies, stored.body_count * sizeof *unit.bodies),
                             stored.function_count, stored.body_count, stored.is_missing != 0};
        g_array_append_val(index->units, unit);
    }
    size_t start_count = starts.size / sizeof(uint32_t);
    if (functions.failed || bodies.failed || start_count < 2)
        return NULL;
    index->lookup = (CxpIndexLookup){(const void *)starts.data, (const void *)keys.data, start_count - 1,
                                     keys.size / sizeof(CxpIndexKey)};
    return g_steal_pointer(&index);
}

/* Every chain of bodies stays inside the unit, and ends. */
static bool is_sound_unit(const CxpIndexUnit *unit)
{
    for (uint32_t i = 0; i < unit->function_count; i++)
        if (unit->functions[i].last_body != CXP_NO_BODY && unit->functions[i].last_body >= unit->body_count)
            return false;
    for (uint32_t i = 0; i < unit->body_count; i++)
        if (unit->bodies[i].previous != CXP_NO_BODY && unit->bodies[i].previous >= i)
            return false;
    return true;
}

bool cxp_entry_has_sound_index(CxpBytes file)
{
    if (!cxp_entry_block(file, CXP_BLOCK_STARTS).size)
        return true;
    g_autoptr(CxpIndex) index = cxp_entry_index(file);
    for (guint i = 0; index && i < index->units->len; i++)
        if (!is_sound_unit(&g_array_index(index->units, CxpIndexUnit, i)))
            return false;
    return index && cxp_lookup_is_sound(index);
}

CxpEntryWriter cxp_entry_writer(int fd, const char *folder, const char *name, uint64_t limit)
{
    CxpEntryWriter self = {
        .fd = fd, .folder = folder, .end = sizeof self.header, .limit = limit, .header.magic = MAGIC};
    memcpy(self.header.name, name, sizeof self.header.name);
    return self;
}

void cxp_entry_reserve(CxpEntryWriter *self, CxpBlockKind kind, uint64_t size)
{
    if (!size)
        return;
    /* Each section is mapped by itself. */
    uint64_t alignment = kind >= CXP_BLOCK_FIRST_SECTION ? (uint64_t)sysconf(_SC_PAGESIZE) : ALIGNMENT;
    self->header.blocks[kind].offset = self->end + -self->end % alignment;
    self->end = self->header.blocks[kind].offset + size;
}

static bool write_at(const CxpEntryWriter *self, uint64_t offset, CxpBytes bytes, GError **error)
{
    if (offset + bytes.size > self->limit)
        return cxp_fail(error, CXXPROBE_ERROR_LIMIT, "The index would be larger than a file in %s may be.",
                        self->folder);
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count = pwrite(self->fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return cxp_fail_errno(error, "Cannot write an index to %s", self->folder);
        done += (size_t)MAX(count, 0);
    }
    return true;
}

bool cxp_entry_append(CxpEntryWriter *self, CxpBlockKind kind, CxpBytes bytes, GError **error)
{
    CxpBlock *block = &self->header.blocks[kind];
    if (!write_at(self, block->offset + block->size, bytes, error))
        return false;
    block->checksum = crc64_ecma_refl(block->checksum, bytes.data, bytes.size);
    block->size += bytes.size;
    return true;
}

bool cxp_entry_write_block(CxpEntryWriter *self, CxpBlockKind kind, CxpBytes bytes, GError **error)
{
    cxp_entry_reserve(self, kind, bytes.size);
    return cxp_entry_append(self, kind, bytes, error);
}

static CxpBytes functions_of(const CxpIndexUnit *unit)
{
    return (CxpBytes){(const void *)unit->functions, unit->function_count * sizeof *unit->functions};
}

static CxpBytes bodies_of(const CxpIndexUnit *unit)
{
    return (CxpBytes){(const void *)unit->bodies, unit->body_count * sizeof *unit->bodies};
}

static bool write_from_units(CxpEntryWriter *self, CxpBlockKind kind, const GArray *units,
                             CxpBytes (*part_of)(const CxpIndexUnit *), GError **error)
{
    uint64_t size = 0;
    for (guint i = 0; i < units->len; i++)
        size += part_of(&g_array_index(units, CxpIndexUnit, i)).size;
    cxp_entry_reserve(self, kind, size);
    for (guint i = 0; i < units->len; i++)
        if (!cxp_entry_append(self, kind, part_of(&g_array_index(units, CxpIndexUnit, i)), error))
            return false;
    return true;
}

bool cxp_entry_write_index(CxpEntryWriter *self, const CxpIndex *index, GError **error)
{
    g_autofree StoredUnit *stored = g_new(StoredUnit, index->units->len);
    for (guint i = 0; i < index->units->len; i++) {
        const CxpIndexUnit *unit = &g_array_index(index->units, CxpIndexUnit, i);
        stored[i] = (StoredUnit){unit->function_count, unit->body_count, unit->is_missing};
    }
    const CxpIndexLookup *lookup = &index->lookup;
    CxpBytes units = {(const void *)stored, index->units->len * sizeof *stored};
    CxpBytes starts = {(const void *)lookup->starts, (lookup->bucket_count + 1) * sizeof *lookup->starts};
    CxpBytes keys = {(const void *)lookup->keys, lookup->key_count * sizeof *lookup->keys};
    return cxp_entry_write_block(self, CXP_BLOCK_UNITS, units, error) &&
           cxp_entry_write_block(self, CXP_BLOCK_STARTS, starts, error) &&
           cxp_entry_write_block(self, CXP_BLOCK_KEYS, keys, error) &&
           write_from_units(self, CXP_BLOCK_FUNCTIONS, index->units, functions_of, error) &&
           write_from_units(self, CXP_BLOCK_BODIES, index->units, bodies_of, error);
}

bool cxp_entry_write_header(const CxpEntryWriter *self, GError **error)
{
    return write_at(self, 0, (CxpBytes){(const void *)&self->header, sizeof self->header}, error);
}
