#include "elf/layout.h"

#include "base/error.h"
#include "base/range_search.h"

static int compare_segments(const void *a, const void *b)
{
    return cxp_compare(((const GElf_Phdr *)a)->p_vaddr, ((const GElf_Phdr *)b)->p_vaddr);
}

static int compare_ranges(const void *a, const void *b)
{
    return cxp_compare(((const CxpRange *)a)->start, ((const CxpRange *)b)->start);
}

/* A .dwo, a .dwp or dwz's supplementary file, which unlike an object file has no symbols. */
static bool holds_only_dwarf(const CxpElfFile *file)
{
    return cxp_elf_file_section(file, ".debug_info.dwo") ||
           (cxp_elf_file_section(file, ".debug_str") && !cxp_elf_file_section(file, ".symtab"));
}

static bool read_header(CxpLayout *self, const CxpElfFile *file, GError **error)
{
    GElf_Ehdr header = {0};
    gelf_getehdr(cxp_elf_file_elf(file), &header);
    /* x32 and aarch64's ILP32 share the number of a 64-bit machine, but not its pointers. */
    bool is_ilp32 =
        header.e_ident[EI_CLASS] == ELFCLASS32 && (header.e_machine == EM_X86_64 || header.e_machine == EM_AARCH64);
    self->machine = is_ilp32 ? EM_NONE : header.e_machine;
    if (header.e_type == ET_EXEC || header.e_type == ET_DYN)
        return true;
    if (holds_only_dwarf(file))
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED,
                        "%s is a debug file that holds part of a program's DWARF. Name the program; it says where "
                        "this file is.",
                        cxp_elf_file_path(file));
    const char *what = "of an unknown ELF type";
    if (header.e_type == ET_CORE)
        what = "a core dump";
    else if (cxp_elf_file_section(file, ".modinfo"))
        what = "a kernel module, which is a job for 'perf probe -m'";
    else if (header.e_type == ET_REL)
        what = "an object file, which does not run";
    return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "%s is %s. Name a linked program or a shared library.",
                    cxp_elf_file_path(file), what);
}

static bool is_plt(const char *name)
{
    return strcmp(name, ".plt") == 0 || strcmp(name, ".iplt") == 0 || g_str_has_prefix(name, ".plt.");
}

static void read_code_sections(CxpLayout *self, const CxpElfFile *file)
{
    Elf *elf = cxp_elf_file_elf(file);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || (~header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)))
            continue;
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (!name || is_plt(name) || header.sh_size == 0)
            continue;
        if (header.sh_type == SHT_NOBITS && strcmp(name, ".text") == 0)
            self->is_debug_file = true;
        CxpRange range = {header.sh_addr, header.sh_addr + header.sh_size};
        if (range.start < range.end)
            g_array_append_val(self->code, range);
    }
}

static bool read_segments(CxpLayout *self, const CxpElfFile *file, GError **error)
{
    Elf *elf = cxp_elf_file_elf(file);
    bool has_sections = elf_nextscn(elf, NULL) != NULL;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        CxpReader stored = cxp_reader_at(self->file, header.p_offset);
        if (!self->is_debug_file && cxp_reader_left(&stored) < header.p_filesz)
            return cxp_fail(
                error, CXXPROBE_ERROR_MALFORMED,
                "%s is truncated or damaged: its %zu bytes do not hold segment %d. Copy or install it again.",
                cxp_elf_file_path(file), self->file.size, i);
        g_array_append_val(self->segments, header);
        CxpRange range = {header.p_vaddr, header.p_vaddr + header.p_filesz};
        if (!has_sections && (header.p_flags & PF_X) && range.start < range.end)
            g_array_append_val(self->code, range);
    }
    if (self->segments->len == 0)
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED,
                        "%s has nothing to load. Name a linked program or a shared library.", cxp_elf_file_path(file));
    return true;
}

CxpLayout *cxp_layout_new(const CxpElfFile *file, GError **error)
{
    g_autoptr(CxpLayout) self = g_new0(CxpLayout, 1);
    self->file = cxp_elf_file_bytes(file);
    self->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    self->code = g_array_new(false, false, sizeof(CxpRange));
    read_code_sections(self, file);
    if (!read_header(self, file, error) || !read_segments(self, file, error))
        return NULL;
    g_array_sort(self->segments, compare_segments);
    g_array_sort(self->code, compare_ranges);
    return g_steal_pointer(&self);
}

void cxp_layout_free(CxpLayout *self)
{
    if (!self)
        return;
    g_array_unref(self->segments);
    g_array_unref(self->code);
    g_free(self);
}

const CxpRange *cxp_layout_code_at(const CxpLayout *self, uint64_t addr)
{
    return cxp_sorted_ranges_find(self->code, addr);
}

static int locate_in_segment(const void *addr, const void *element)
{
    /* p_filesz, not p_memsz: the zero-filled tail has no bytes in the file. */
    const GElf_Phdr *segment = element;
    return cxp_range_locate(addr, &(CxpRange){segment->p_vaddr, segment->p_vaddr + segment->p_filesz});
}

CxpBytes cxp_layout_bytes_at(const CxpLayout *self, uint64_t addr)
{
    const GElf_Phdr *segment =
        bsearch(&addr, self->segments->data, self->segments->len, sizeof(GElf_Phdr), locate_in_segment);
    if (!segment || self->is_debug_file)
        return (CxpBytes){0};
    uint64_t inside = addr - segment->p_vaddr;
    return (CxpBytes){self->file.data + segment->p_offset + inside, segment->p_filesz - inside};
}

bool cxp_layout_address_of(const CxpLayout *self, uint64_t file_offset, uint64_t *addr)
{
    for (guint i = 0; i < self->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(self->segments, GElf_Phdr, i);
        if (file_offset >= segment->p_offset && file_offset - segment->p_offset < segment->p_filesz) {
            *addr = segment->p_vaddr + (file_offset - segment->p_offset);
            return true;
        }
    }
    return false;
}
