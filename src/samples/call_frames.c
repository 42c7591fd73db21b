#include "samples/call_frames.h"

#include <sys/mman.h>
#include <unistd.h>

static const char section_names[] = "\0.shstrtab\0.eh_frame_hdr\0.eh_frame\0.debug_frame";

/* Adds the section whose name is at @name, inside section_names. */
static bool add_section(Elf *out, const char *name, GElf_Word type, uint64_t addr, CxpBytes bytes)
{
    Elf_Scn *section = elf_newscn(out);
    Elf_Data *data = section ? elf_newdata(section) : NULL;
    if (!data)
        return false;
    *data = (Elf_Data){.d_buf = (void *)bytes.data, .d_size = bytes.size, .d_version = EV_CURRENT, .d_align = 8};
    GElf_Shdr header = {.sh_name = (GElf_Word)(name - section_names), .sh_type = type, .sh_addr = addr};
    return gelf_update_shdr(section, &header);
}

static bool copy_section(Elf *out, const char *name, CxpBinary *binary)
{
    CxpSection *section = cxp_elf_file_section(cxp_binary_file(binary), name);
    CxpElfFile *debug_file = NULL;
    if (!section && g_str_has_prefix(name, ".debug") && cxp_binary_debug_file(binary, &debug_file, NULL) && debug_file)
        section = cxp_elf_file_section(debug_file, name);
    GElf_Shdr header;
    CxpBytes bytes;
    if (!section || !gelf_getshdr(cxp_section_header(section), &header) || !cxp_section_read(section, &bytes, NULL))
        return true;
    return add_section(out, name, SHT_PROGBITS, header.sh_addr, bytes);
}

static GElf_Phdr code_segment(const CxpBinary *binary)
{
    const GArray *segments = cxp_binary_layout(binary)->segments;
    CxpRange code = {UINT64_MAX, 0};
    for (guint i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X)
            code = (CxpRange){MIN(code.start, segment->p_vaddr), MAX(code.end, segment->p_vaddr + segment->p_memsz)};
    }
    return (GElf_Phdr){.p_type = PT_LOAD, .p_vaddr = code.start, .p_memsz = code.end - code.start, .p_align = 1};
}

static bool write_file(Elf *out, CxpBinary *binary)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(cxp_elf_file_elf(cxp_binary_file(binary)), &header) ||
        !gelf_newehdr(out, header.e_ident[EI_CLASS]))
        return false;
    header.e_type = ET_DYN;
    header.e_shstrndx = 1;
    GElf_Phdr code = code_segment(binary);
    if (!gelf_update_ehdr(out, &header) || !gelf_newphdr(out, 1) || !gelf_update_phdr(out, 0, &code))
        return false;
    const char *name = section_names + 1;
    bool written =
        add_section(out, name, SHT_STRTAB, 0, (CxpBytes){(const uint8_t *)section_names, sizeof section_names});
    while (written && (name += strlen(name) + 1) < section_names + sizeof section_names)
        written = copy_section(out, name, binary);
    return written && elf_update(out, ELF_C_WRITE) > 0;
}

CxpElfFile *cxp_call_frames_file(CxpBinary *binary)
{
    int fd = memfd_create("call frames", MFD_CLOEXEC);
    if (fd < 0)
        return NULL;
    Elf *out = elf_begin(fd, ELF_C_WRITE, NULL);
    bool written = out && write_file(out, binary);
    elf_end(out);
    if (written)
        return cxp_elf_file_adopt(fd, cxp_binary_path(binary), NULL);
    close(fd);
    return NULL;
}
