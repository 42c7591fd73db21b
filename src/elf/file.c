#include "elf/file.h"

#include "base/error.h"
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

/* No section that we look for has a longer one. */
#define MAX_NAME_BYTES 255

struct CxpElfFile {
    char *path;
    CxpMapped *mapped;
    struct stat status;
    Elf *elf;
    CxpBytes bytes;
    char *build_id;
    GPtrArray *sections;
    GStringChunk *section_names; /* copies, so that a section that was found stays so if the file is cut short */
};

static bool lies_inside(const CxpElfFile *self, uint64_t offset, uint64_t size)
{
    return offset <= self->bytes.size && size <= self->bytes.size - offset;
}

static bool fail_truncated(const CxpElfFile *self, const char *what, GError **error)
{
    return cxp_fail(error, CXXPROBE_ERROR_MALFORMED,
                    "%s is truncated or damaged: its %zu bytes do not hold %s. Copy or install it again.", self->path,
                    self->bytes.size, what);
}

static bool map(CxpElfFile *self, int fd, GError **error)
{
    if (fstat(fd, &self->status) != 0)
        return cxp_fail_errno(error, "%s", self->path);
    if (!S_ISREG(self->status.st_mode))
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "%s is %s. Name a program or a shared library.", self->path,
                        S_ISDIR(self->status.st_mode) ? "a folder" : "not a regular file");
    char magic[SELFMAG];
    if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED,
                        "%s is not an ELF file. Name a compiled program or a shared library.", self->path);
    elf_version(EV_CURRENT);
    /* Writable, so that libdw can be told that a section is inflated already. */
    self->mapped = cxp_mapped_new(fd, self->path, true, error);
    if (!self->mapped)
        return false;
    self->bytes = cxp_mapped_bytes(self->mapped);
    self->elf = elf_memory((char *)self->bytes.data, self->bytes.size);
    return elf_kind(self->elf) == ELF_K_ELF || fail_truncated(self, "an ELF header", error);
}

static bool check_header(const CxpElfFile *self, GError **error)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(self->elf, &header))
        return fail_truncated(self, "an ELF header", error);
    if (header.e_ident[EI_DATA] != ELFDATA2LSB)
        return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                        "%s is for a big-endian architecture; only x86-64 and aarch64 are supported.", self->path);
    /* libelf takes a table that is cut off for no table at all. */
    if (!lies_inside(self, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize))
        return fail_truncated(self, "its section table", error);
    if (!lies_inside(self, header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize))
        return fail_truncated(self, "its program headers", error);
    return true;
}

static bool list_sections(CxpElfFile *self, GError **error)
{
    size_t names = 0;
    if (elf_getshdrstrndx(self->elf, &names) != 0)
        return fail_truncated(self, "its section names", error);
    for (Elf_Scn *header = NULL; (header = elf_nextscn(self->elf, header));) {
        GElf_Shdr fields;
        const char *name = gelf_getshdr(header, &fields) ? elf_strptr(self->elf, names, fields.sh_name) : NULL;
        if (!name)
            return fail_truncated(self, "its section names", error);
        if (fields.sh_type == SHT_NOBITS || fields.sh_type == SHT_NULL || fields.sh_size == 0)
            continue;
        if (!lies_inside(self, fields.sh_offset, fields.sh_size))
            return fail_truncated(self, name, error);
        name = g_string_chunk_insert_len(self->section_names, name, (gssize)strnlen(name, MAX_NAME_BYTES));
        CxpBytes stored = {self->bytes.data + fields.sh_offset, fields.sh_size};
        CxpSection *section = cxp_section_new(self->elf, header, name, self->mapped, stored, error);
        if (!section)
            return false;
        g_ptr_array_add(self->sections, section);
    }
    return true;
}

static char *read_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return size > 0 ? cxp_build_id_text((CxpBytes){bytes, (size_t)size}) : NULL;
}

char *cxp_build_id_text(CxpBytes id)
{
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < id.size; i++)
        g_string_append_printf(hex, "%02x", id.data[i]);
    return g_string_free(hex, false);
}

char *cxp_file_stamp(const struct stat *status)
{
    return g_strdup_printf("%jx:%jx %jd %jd.%ld %jd.%ld", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino,
                           (intmax_t)status->st_size, (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                           (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
}

CxpElfFile *cxp_elf_file_adopt(int fd, const char *path, GError **error)
{
    g_autoptr(CxpElfFile) self = g_new0(CxpElfFile, 1);
    self->path = g_strdup(path);
    self->sections = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_section_free);
    self->section_names = g_string_chunk_new(512);
    bool mapped = map(self, fd, error);
    close(fd);
    if (!mapped || !check_header(self, error) || !list_sections(self, error))
        return NULL;
    self->build_id = read_build_id(self->elf);
    return cxp_mapped_check(self->mapped, error) ? g_steal_pointer(&self) : NULL;
}

CxpElfFile *cxp_elf_file_open(const char *path, GError **error)
{
    /* Opening a FIFO would block. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        cxp_error_set_errno(error, "%s", path);
        return NULL;
    }
    return cxp_elf_file_adopt(fd, path, error);
}

void cxp_elf_file_free(CxpElfFile *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->sections);
    g_string_chunk_free(self->section_names);
    elf_end(self->elf);
    cxp_mapped_free(self->mapped);
    g_free(self->build_id);
    g_free(self->path);
    g_free(self);
}

const char *cxp_elf_file_path(const CxpElfFile *self)
{
    return self->path;
}

const struct stat *cxp_elf_file_stat(const CxpElfFile *self)
{
    return &self->status;
}

Elf *cxp_elf_file_elf(const CxpElfFile *self)
{
    return self->elf;
}

CxpMapped *cxp_elf_file_mapped(const CxpElfFile *self)
{
    return self->mapped;
}

CxpBytes cxp_elf_file_bytes(const CxpElfFile *self)
{
    return self->bytes;
}

const char *cxp_elf_file_build_id(const CxpElfFile *self)
{
    return self->build_id;
}

CxpSection *cxp_elf_file_section(const CxpElfFile *self, const char *name)
{
    for (guint i = 0; i < self->sections->len; i++) {
        CxpSection *section = self->sections->pdata[i];
        const char *own = cxp_section_name(section);
        if (strcmp(own, name) == 0 || (g_str_has_prefix(own, ".zdebug") && strcmp(own + 2, name + 1) == 0))
            return section;
    }
    return NULL;
}

const GPtrArray *cxp_elf_file_sections(const CxpElfFile *self)
{
    return self->sections;
}
