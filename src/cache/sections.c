#include "cache/sections.h"

#include "base/error.h"
#include "base/note.h"
#include "base/workers.h"

typedef struct Copying {
    const CxpCachedSections *sections;
    CxpEntryWriter *writer;
    const CxxprobeListener *listener;
    atomic_uint_fast64_t done;
    GError *errors[CXP_COPIED_SECTIONS];
} Copying;

typedef struct Copy {
    Copying *all;
    CxpBlockKind kind;
    bool may_report;
} Copy;

CxpCachedSections cxp_cached_sections(const CxpUnits *units)
{
    static const char *const others[] = {".debug_types", ".debug_frame"};
    CxpCachedSections self = {0};
    for (size_t first = 0; units; units = cxp_units_supplement(units), first += CXP_SECTIONS_PER_FILE) {
        for (CxpDebugSection i = 0; i < CXP_SECTIONS_PER_FILE; i++) {
            const char *name =
                i < CXP_DEBUG_SECTION_COUNT ? cxp_debug_section_name(i) : others[i - CXP_DEBUG_SECTION_COUNT];
            CxpSection *section = cxp_elf_file_section(cxp_units_source(units)->file, name);
            self.compressed[first + i] = cxp_section_is_compressed(section) ? section : NULL;
            self.inflated_bytes += cxp_section_bytes(self.compressed[first + i]).size;
            self.all_bytes += cxp_section_bytes(section).size;
        }
    }
    return self;
}

static void report(const Copying *self, uint64_t done)
{
    cxp_progress(self->listener, "Indexing for later use", done, self->sections->inflated_bytes);
}

static bool append_piece(void *data, CxpBytes piece, GError **error)
{
    const Copy *copy = data;
    uint64_t done = atomic_fetch_add(&copy->all->done, piece.size);
    if (copy->may_report)
        report(copy->all, done);
    return cxp_entry_append(copy->all->writer, copy->kind, piece, error);
}

static bool copy_section(void *data, size_t index, unsigned worker)
{
    Copying *self = data;
    const CxpSection *section = self->sections->compressed[index];
    Copy copy = {self, (CxpBlockKind)(CXP_BLOCK_FIRST_SECTION + index), worker == 0};
    return !section || cxp_section_stream(section, append_piece, &copy, &self->errors[index]);
}

bool cxp_cached_sections_write(const CxpCachedSections *self, CxpEntryWriter *writer, const CxxprobeListener *listener,
                               GError **error)
{
    if (!self->inflated_bytes)
        return true;
    for (unsigned i = 0; i < CXP_COPIED_SECTIONS; i++)
        cxp_entry_reserve(writer, CXP_BLOCK_FIRST_SECTION + i, cxp_section_bytes(self->compressed[i]).size);
    Copying copying = {.sections = self, .writer = writer, .listener = listener};
    cxp_workers_run(CXP_COPIED_SECTIONS, copy_section, &copying);
    report(&copying, self->inflated_bytes);
    bool ok = true;
    for (size_t i = 0; i < CXP_COPIED_SECTIONS; i++)
        ok = cxp_error_keep_first(ok, copying.errors[i], error);
    return ok;
}

bool cxp_cached_sections_map(const CxpCachedSections *self, int fd, const CxpEntryHeader *header)
{
    const CxpBlock *blocks = header->blocks + CXP_BLOCK_FIRST_SECTION;
    for (size_t i = 0; i < CXP_COPIED_SECTIONS; i++)
        if (blocks[i].size != cxp_section_bytes(self->compressed[i]).size)
            return false;
    for (size_t i = 0; i < CXP_COPIED_SECTIONS; i++)
        if (blocks[i].size && !cxp_section_map_copy(self->compressed[i], fd, blocks[i].offset))
            return false;
    return true;
}
