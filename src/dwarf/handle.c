#include "dwarf/handle.h"

#include "base/error.h"

/* What libdw reads of a split unit. Addresses are not among them: they depend on the skeleton, and scan/ranges reads
 * them. */
static const CxpDebugSection SHOWN[] = {CXP_DEBUG_INFO, CXP_DEBUG_ABBREV, CXP_DEBUG_STR, CXP_DEBUG_STR_OFFSETS};

/* An ELF file whose sections are empty, until they are aimed at the bytes of a split unit. */
struct CxpShell {
    Elf64_Ehdr header;
    Elf64_Shdr sections[G_N_ELEMENTS(SHOWN) + 3];
    char names[128];
};

static void aim(Elf_Data *data, CxpBytes bytes)
{
    data->d_buf = (void *)bytes.data;
    data->d_size = bytes.size;
    data->d_type = ELF_T_BYTE;
}

/* Left alone, dwarf_begin_elf() inflates every section at once, with zlib, and does not know zstd. */
static void present_as_inflated(const CxpSection *section)
{
    Elf_Scn *header = cxp_section_header(section);
    GElf_Shdr fields;
    if (!cxp_section_is_compressed(section) || !gelf_getshdr(header, &fields))
        return;
    fields.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(header, &fields);
    Elf_Data *data = elf_getdata(header, NULL);
    if (data)
        aim(data, cxp_section_bytes(section));
}

static CxpHandle *fail_to_open(const CxpElfFile *file, GError **error)
{
    cxp_error_set(error, CXXPROBE_ERROR_MALFORMED, "%s: cannot read the debug info: %s", cxp_elf_file_path(file),
                  dwarf_errmsg(-1));
    return NULL;
}

CxpHandle *cxp_handle_open(CxpElfFile *file, GError **error)
{
    const GPtrArray *sections = cxp_elf_file_sections(file);
    for (guint i = 0; i < sections->len; i++)
        present_as_inflated(sections->pdata[i]);
    CxpHandle handle = {.dwarf = dwarf_begin_elf(cxp_elf_file_elf(file), DWARF_C_READ, NULL)};
    return handle.dwarf ? g_memdup2(&handle, sizeof handle) : fail_to_open(file, error);
}

static void add_section(CxpShell *shell, const char *name)
{
    Elf64_Shdr *names = &shell->sections[shell->header.e_shstrndx];
    shell->sections[shell->header.e_shnum++] =
        (Elf64_Shdr){.sh_name = (Elf64_Word)names->sh_size, .sh_type = SHT_PROGBITS};
    names->sh_size +=
        (size_t)g_snprintf(shell->names + names->sh_size, sizeof shell->names - names->sh_size, "%s.dwo", name) + 1;
}

/* Its sections are the null one, the names, those of SHOWN, and then any other. */
static CxpShell *shell_new(bool is_types)
{
    CxpShell *shell = g_new(CxpShell, 1);
    *shell = (CxpShell){.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                   .e_type = ET_REL,
                                   .e_version = EV_CURRENT,
                                   .e_shoff = offsetof(CxpShell, sections),
                                   .e_ehsize = sizeof(Elf64_Ehdr),
                                   .e_shentsize = sizeof(Elf64_Shdr),
                                   .e_shnum = 2,
                                   .e_shstrndx = 1},
                        .sections[1] = {.sh_type = SHT_STRTAB, .sh_offset = offsetof(CxpShell, names), .sh_size = 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(SHOWN); i++)
        add_section(shell, is_types && SHOWN[i] == CXP_DEBUG_INFO ? ".debug_types" : cxp_debug_section_name(SHOWN[i]));
    /* libdw wants this section even where all units are in .debug_types. */
    if (is_types)
        add_section(shell, ".debug_info");
    return shell;
}

static bool aim_shell(const CxpHandle *self, const CxpUnit *unit, GError **error)
{
    Elf_Scn *section = elf_getscn(self->elf, self->shell->header.e_shstrndx);
    for (size_t i = 0; section && (section = elf_nextscn(self->elf, section)); i++) {
        CxpBytes bytes = {(const uint8_t *)"", 1};
        if (i < G_N_ELEMENTS(SHOWN) && !cxp_unit_section(unit, SHOWN[i], &bytes, error))
            return false;
        Elf_Data *data = elf_getdata(section, NULL);
        if (data)
            aim(data, bytes);
    }
    return true;
}

CxpHandle *cxp_handle_open_split(const CxpUnit *unit, GError **error)
{
    const CxpUnitSource *source = cxp_units_source(unit->owner);
    CxpBytes strings;
    /* libdw 0.188 trusts each string to end. */
    if (!cxp_section_read_strings(source->sections[CXP_DEBUG_STR], &strings, error))
        return NULL;
    g_autoptr(CxpHandle) self = g_new0(CxpHandle, 1);
    self->shell = shell_new(source->is_types);
    self->elf = elf_memory((char *)self->shell, sizeof *self->shell);
    if (!aim_shell(self, unit, error))
        return NULL;
    self->dwarf = self->elf ? dwarf_begin_elf(self->elf, DWARF_C_READ, NULL) : NULL;
    return self->dwarf ? g_steal_pointer(&self) : fail_to_open(source->file, error);
}

void cxp_handle_free(CxpHandle *self)
{
    if (!self)
        return;
    dwarf_end(self->dwarf);
    elf_end(self->elf);
    g_free(self->shell);
    g_free(self);
}
