#include "elf/section.h"

#include "base/error.h"
#include <inttypes.h>
#include <sys/mman.h>

#define MIN_RELEASE_BYTES (32u << 10)
/* The most that each format can expand. A header that claims more is refused before memory is spent on it. */
#define MAX_ZLIB_RATIO 1032
#define MAX_ZSTD_RATIO 32768

struct CxpSection {
    const char *name, *path;
    const CxpMapped *file;
    CxpMapped *copy; /* set once @data is a part of another file */
    Elf_Scn *header;
    uint32_t compression; /* ELFCOMPRESS_*, or 0 */
    CxpBytes packed;
    uint8_t *data; /* the file's own bytes, or else a mapping that we fill */
    size_t size;
    CxpInflation *inflation; /* NULL if the bytes are pages of a file */
};

static bool read_compression_header(CxpSection *self, Elf *elf, CxpBytes stored)
{
    CxpReader reader = cxp_reader_at(stored, 0);
    if (g_str_has_prefix(self->name, ".zdebug")) {
        const uint8_t *magic = cxp_reader_take(&reader, 4);
        if (!magic || memcmp(magic, "ZLIB", 4) != 0)
            return false;
        uint64_t big_endian_size = cxp_reader_u64(&reader);
        self->compression = ELFCOMPRESS_ZLIB;
        self->size = GUINT64_SWAP_LE_BE(big_endian_size);
    } else {
        size_t word = gelf_getclass(elf) == ELFCLASS64 ? 8 : 4;
        self->compression = (uint32_t)cxp_reader_uint(&reader, word);
        self->size = cxp_reader_uint(&reader, word);
        cxp_reader_take(&reader, word);
    }
    self->packed = (CxpBytes){reader.at, cxp_reader_left(&reader)};
    return !reader.failed;
}

static bool reserve(CxpSection *self, GError **error)
{
    if (self->compression != ELFCOMPRESS_ZLIB && self->compression != ELFCOMPRESS_ZSTD)
        return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED, "%s: %s is compressed in an unknown way (type %u)",
                        self->path, self->name, self->compression);
    if (self->size > CXP_MAX_SECTION_BYTES)
        return cxp_fail(error, CXXPROBE_ERROR_LIMIT, "%s: %s would inflate to %zu bytes; the limit is %" PRIu64 " GiB",
                        self->path, self->name, self->size, CXP_MAX_SECTION_BYTES >> 30);
    size_t most = MIN(self->compression == ELFCOMPRESS_ZLIB ? MAX_ZLIB_RATIO : MAX_ZSTD_RATIO,
                      self->size > CXP_ANY_RATIO_BYTES ? CXP_MAX_RATIO : SIZE_MAX);
    if (self->size / most > self->packed.size)
        return cxp_fail(error, CXXPROBE_ERROR_LIMIT,
                        "%s: %s claims to inflate from %zu to %zu bytes; the limit is %zu to 1", self->path, self->name,
                        self->packed.size, self->size, most);
    if (self->size == 0)
        return true;
    void *room = mmap(NULL, self->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return cxp_fail_errno(error, "%s: no room for the %zu bytes of %s", self->path, self->size, self->name);
    self->data = room;
    self->inflation = cxp_inflation_new(self->packed, self->compression, room, self->size);
    return true;
}

CxpSection *cxp_section_new(Elf *elf, Elf_Scn *header, const char *name, const CxpMapped *file, CxpBytes stored,
                            GError **error)
{
    CxpSection *self = g_new(CxpSection, 1);
    *self = (CxpSection){.name = name, .path = cxp_mapped_path(file), .file = file, .header = header};
    GElf_Shdr fields;
    if (!(gelf_getshdr(header, &fields) && (fields.sh_flags & SHF_COMPRESSED)) && !g_str_has_prefix(name, ".zdebug")) {
        self->data = (uint8_t *)stored.data;
        self->size = stored.size;
        return self;
    }
    bool ok =
        read_compression_header(self, elf, stored)
            ? reserve(self, error)
            : cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "%s: %s has a damaged compression header", self->path, name);
    if (!ok)
        g_clear_pointer(&self, cxp_section_free);
    return self;
}

void cxp_section_free(CxpSection *self)
{
    if (!self)
        return;
    cxp_inflation_free(self->inflation);
    cxp_mapped_free(self->copy);
    if (self->compression && self->data)
        munmap(self->data, self->size);
    g_free(self);
}

const char *cxp_section_name(const CxpSection *self)
{
    return self->name;
}

Elf_Scn *cxp_section_header(const CxpSection *self)
{
    return self->header;
}

bool cxp_section_is_compressed(const CxpSection *self)
{
    return self && self->compression != 0;
}

bool cxp_section_is_mapped(const CxpSection *self)
{
    return !cxp_section_inflation(self);
}

CxpInflation *cxp_section_inflation(const CxpSection *self)
{
    return self ? self->inflation : NULL;
}

void cxp_section_retain(CxpSection *self, CxpRetention retention)
{
    if (!cxp_section_is_mapped(self))
        cxp_inflation_retain(self->inflation, retention);
}

bool cxp_section_is_ready(const CxpSection *self)
{
    return cxp_section_is_mapped(self) || cxp_inflation_is_whole(self->inflation);
}

CxpBytes cxp_section_bytes(const CxpSection *self)
{
    return self ? (CxpBytes){self->data, self->size} : (CxpBytes){0};
}

static bool fail_to_inflate(const CxpSection *self, GError **error)
{
    return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "%s: %s is damaged: it cannot be inflated", self->path,
                    self->name);
}

bool cxp_section_fill(CxpSection *self, uint64_t start, uint64_t end, GError **error)
{
    return cxp_section_is_mapped(self) ||
           cxp_inflation_fill(self->inflation, MIN(start, self->size), MIN(end, self->size)) ||
           fail_to_inflate(self, error);
}

bool cxp_section_read(CxpSection *self, CxpBytes *bytes, GError **error)
{
    *bytes = cxp_section_bytes(self);
    return cxp_section_fill(self, 0, UINT64_MAX, error);
}

bool cxp_section_read_strings(CxpSection *self, CxpBytes *bytes, GError **error)
{
    if (!cxp_section_read(self, bytes, error))
        return false;
    if (bytes->size && bytes->data[bytes->size - 1])
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "%s: %s is damaged: its last string has no end", self->path,
                        self->name);
    for (size_t at = 0; bytes->size - at > CXP_MAX_STRING_BYTES;) {
        const uint8_t *nul = memrchr(bytes->data + at, 0, CXP_MAX_STRING_BYTES + 1);
        if (!nul)
            return cxp_fail(error, CXXPROBE_ERROR_LIMIT, "%s: %s has a name longer than the limit of %u MiB",
                            self->path, self->name, CXP_MAX_STRING_BYTES >> 20);
        at = (size_t)(nul - bytes->data) + 1;
    }
    return true;
}

bool cxp_section_release(CxpSection *self, uint64_t start, uint64_t end)
{
    if (!self || end - start < MIN_RELEASE_BYTES)
        return false;
    if (self->inflation)
        return cxp_inflation_drop(self->inflation, start, end);
    cxp_drop_pages(self->data + start, self->data + end);
    return false;
}

bool cxp_section_stream(const CxpSection *self, CxpSectionSink sink, void *data, GError **error)
{
    g_autoptr(CxpInflater) inflater = cxp_inflater_new(self->packed, self->compression);
    g_autofree uint8_t *piece = g_malloc(CXP_HUGE_PAGE_BYTES);
    for (size_t done = 0, count; done < self->size; done += count) {
        count = MIN(self->size - done, CXP_HUGE_PAGE_BYTES);
        if (!cxp_inflater_read(inflater, piece, count, done + count == self->size))
            return fail_to_inflate(self, error);
        if (!sink(data, (CxpBytes){piece, count}, error))
            return false;
    }
    return true;
}

bool cxp_section_map_copy(CxpSection *self, int fd, uint64_t offset)
{
    if (!self->compression || !self->data ||
        mmap(self->data, self->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, (off_t)offset) == MAP_FAILED)
        return false;
    if (!self->copy) {
        g_autofree char *name = g_strconcat("The cached index of ", self->path, NULL);
        self->copy = cxp_mapped_watch(cxp_section_bytes(self), name);
        cxp_mapped_join(self->copy, self->file);
    }
    g_clear_pointer(&self->inflation, cxp_inflation_free);
    return true;
}
