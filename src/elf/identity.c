#include "elf/identity.h"

#include <lzma.h>

static CxpReader read_section(const CxpElfFile *file, const char *name)
{
    CxpBytes bytes = {0};
    if (!cxp_section_read(cxp_elf_file_section(file, name), &bytes, NULL))
        bytes = (CxpBytes){0};
    return cxp_reader_at(bytes, 0);
}

static CxpBytes bytes_left(CxpReader reader)
{
    return (CxpBytes){reader.at, cxp_reader_left(&reader)};
}

static bool same_bytes(CxpBytes a, CxpBytes b)
{
    return a.size == b.size && (!a.data || !b.data || memcmp(a.data, b.data, a.size) == 0);
}

CxpDebugLink cxp_debug_link_read(const CxpElfFile *program)
{
    CxpReader reader = read_section(program, ".gnu_debuglink");
    CxpDebugLink link = {.name = cxp_reader_string(&reader)};
    cxp_reader_take(&reader, 3 - strlen(link.name) % 4);
    link.crc = cxp_reader_u32(&reader);
    return reader.failed || !*link.name ? (CxpDebugLink){0} : link;
}

/* DWARF 5, 7.3.6. Both files have this section, with one checksum. */
static CxpDebugLink read_debug_sup(const CxpElfFile *file, bool of_supplement)
{
    CxpReader reader = read_section(file, ".debug_sup");
    cxp_reader_u16(&reader); /* version */
    bool is_supplement = cxp_reader_u8(&reader);
    CxpDebugLink link = {.name = cxp_reader_string(&reader)};
    link.id = bytes_left(cxp_reader_slice(&reader, cxp_reader_uleb(&reader)));
    return reader.failed || is_supplement != of_supplement ? (CxpDebugLink){0} : link;
}

CxpDebugLink cxp_supplement_link_read(const CxpElfFile *debug_file)
{
    CxpReader reader = read_section(debug_file, ".gnu_debugaltlink");
    const char *name = cxp_reader_string(&reader);
    return reader.failed ? read_debug_sup(debug_file, false) : (CxpDebugLink){.name = name, .id = bytes_left(reader)};
}

static Elf_Scn *next_loaded_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    while ((section = elf_nextscn(elf, section)))
        if (gelf_getshdr(section, header) && (header->sh_flags & SHF_ALLOC) && header->sh_size > 0)
            break;
    return section;
}

static CxpBytes stored_bytes(const CxpElfFile *file, const GElf_Shdr *header)
{
    CxpReader reader = cxp_reader_at(cxp_elf_file_bytes(file), header->sh_offset);
    return bytes_left(cxp_reader_slice(&reader, header->sh_size));
}

/* An unstripped copy proves itself by its code. A debug file keeps only the headers of the sections. */
static CxpKinship compare_sections(const CxpElfFile *program, const CxpElfFile *candidate)
{
    CxpKinship kinship = CXP_SAME_LAYOUT;
    Elf_Scn *ours = NULL, *theirs = NULL;
    for (GElf_Shdr our, their;;) {
        ours = next_loaded_section(cxp_elf_file_elf(program), ours, &our);
        theirs = next_loaded_section(cxp_elf_file_elf(candidate), theirs, &their);
        if (!ours || !theirs)
            return ours || theirs ? CXP_OTHER_BUILD : kinship;
        if (our.sh_addr != their.sh_addr || our.sh_size != their.sh_size)
            return CXP_OTHER_BUILD;
        if (!(our.sh_flags & SHF_EXECINSTR) || their.sh_type == SHT_NOBITS)
            continue;
        if (!same_bytes(stored_bytes(program, &our), stored_bytes(candidate, &their)))
            return CXP_OTHER_BUILD;
        kinship = CXP_SAME_BUILD;
    }
}

static bool find_text(const CxpElfFile *file, GElf_Shdr *header)
{
    Elf *elf = cxp_elf_file_elf(file);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = next_loaded_section(elf, section, header));)
        if (g_strcmp0(elf_strptr(elf, names, header->sh_name), ".text") == 0)
            return true;
    return false;
}

/* A build id can be set by hand, and so be the same in two builds. Only .text is compared, since patchelf and its like
 * move other sections of the same build. */
static bool text_differs(const CxpElfFile *program, const CxpElfFile *candidate)
{
    GElf_Shdr ours, theirs;
    return find_text(program, &ours) && find_text(candidate, &theirs) &&
           (ours.sh_addr != theirs.sh_addr || ours.sh_size != theirs.sh_size);
}

CxpKinship cxp_debug_file_kinship(const CxpElfFile *program, const CxpElfFile *candidate)
{
    const char *our_id = cxp_elf_file_build_id(program), *their_id = cxp_elf_file_build_id(candidate);
    if (our_id && their_id)
        return strcmp(our_id, their_id) == 0 && !text_differs(program, candidate) ? CXP_SAME_BUILD : CXP_OTHER_BUILD;
    CxpDebugLink link = cxp_debug_link_read(program);
    CxpBytes bytes = cxp_elf_file_bytes(candidate);
    if (link.name && lzma_crc32(bytes.data, bytes.size, 0) == link.crc)
        return CXP_SAME_BUILD;
    CxpKinship kinship = compare_sections(program, candidate);
    return kinship == CXP_SAME_LAYOUT && link.name ? CXP_OTHER_BUILD : kinship;
}

CxpKinship cxp_supplement_kinship(const CxpElfFile *debug_file, const CxpElfFile *candidate)
{
    CxpBytes wanted = cxp_supplement_link_read(debug_file).id;
    g_autofree char *build_id = cxp_build_id_text(wanted);
    CxpDebugLink own = read_debug_sup(candidate, true);
    bool matches = own.name ? same_bytes(own.id, wanted) : g_strcmp0(cxp_elf_file_build_id(candidate), build_id) == 0;
    return matches ? CXP_SAME_BUILD : CXP_OTHER_BUILD;
}
