#include "dwarf/handle.h"

#include "base/error.h"
#include <dwarf.h>
#include <sys/mman.h>
#include <unistd.h>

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

static Elf_Data *find_data(Elf *elf, const char *suffix)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *header = NULL; (header = elf_nextscn(elf, header));) {
        GElf_Shdr fields;
        const char *name = gelf_getshdr(header, &fields) ? elf_strptr(elf, names, fields.sh_name) : NULL;
        if (name && g_str_has_suffix(name, suffix))
            return elf_getdata(header, NULL);
    }
    return NULL;
}

static void add_section(GByteArray *image, GArray *headers, GString *names, const char *name, CxpBytes bytes)
{
    if (!bytes.size)
        return;
    Elf64_Shdr header = {
        .sh_name = (Elf64_Word)names->len, .sh_type = SHT_PROGBITS, .sh_offset = image->len, .sh_size = bytes.size};
    g_array_append_val(headers, header);
    g_string_append_printf(names, "%s.dwo%c", name, '\0');
    g_byte_array_append(image, bytes.data, (guint)bytes.size);
}

static void finish_image(GByteArray *image, GArray *headers, const GString *names)
{
    Elf64_Shdr names_header = {.sh_type = SHT_STRTAB, .sh_offset = image->len, .sh_size = names->len};
    g_array_append_val(headers, names_header);
    g_byte_array_append(image, (const guint8 *)names->str, (guint)names->len);
    while (image->len % sizeof(Elf64_Xword))
        g_byte_array_append(image, (const guint8 *)"", 1);
    Elf64_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         .e_type = ET_REL,
                         .e_version = EV_CURRENT,
                         .e_shoff = image->len,
                         .e_ehsize = sizeof header,
                         .e_shentsize = sizeof(Elf64_Shdr),
                         .e_shnum = (Elf64_Half)headers->len,
                         .e_shstrndx = (Elf64_Half)(headers->len - 1)};
    memcpy(image->data, &header, sizeof header);
    g_byte_array_append(image, (const guint8 *)headers->data, headers->len * (guint)sizeof(Elf64_Shdr));
}

/* A small .dwo with the unit's own parts of the sections. The strings, which a .dwp shares, are a stand-in. */
static GByteArray *make_image(const CxpUnit *unit, GError **error)
{
    static const CxpDebugSection copied[] = {CXP_DEBUG_INFO, CXP_DEBUG_ABBREV, CXP_DEBUG_STR_OFFSETS,
                                             CXP_DEBUG_RNGLISTS};
    g_autoptr(GByteArray) image = g_byte_array_new();
    g_autoptr(GArray) headers = g_array_new(false, true, sizeof(Elf64_Shdr));
    g_autoptr(GString) names = g_string_new_len("", 1);
    g_byte_array_set_size(image, sizeof(Elf64_Ehdr));
    g_array_set_size(headers, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++) {
        CxpBytes bytes;
        if (!cxp_unit_section(unit, copied[i], &bytes, error))
            return NULL;
        if (bytes.size > (G_MAXINT - image->len) / 2) {
            cxp_unit_fail(unit, 0, "a split unit is larger than the limit of 1 GiB", error);
            return NULL;
        }
        bool is_types = copied[i] == CXP_DEBUG_INFO && cxp_units_source(unit->owner)->is_types;
        add_section(image, headers, names, is_types ? ".debug_types" : cxp_debug_section_name(copied[i]), bytes);
    }
    CxpBytes stand_in = {(const uint8_t *)"", 1};
    add_section(image, headers, names, ".debug_str", stand_in);
    /* libdw wants this section even where all units are in .debug_types. */
    if (cxp_units_source(unit->owner)->is_types)
        add_section(image, headers, names, ".debug_info", stand_in);
    finish_image(image, headers, names);
    return g_steal_pointer(&image);
}

/* A split unit takes its addresses from its skeleton, and libdw ties the two only when it has opened the .dwo itself,
 * by the skeleton's name for it. So while it looks, the string section is shifted to make that name read @path. */
static Dwarf *open_through_skeleton(Dwarf_Die *skeleton, const char *path)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
    Elf_Data *strings = find_data(dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu)), "debug_str");
    size_t offset = strings ? (uintptr_t)name - (uintptr_t)strings->d_buf : 0;
    if (!name || !strings || offset >= strings->d_size)
        return NULL;
    void *real = strings->d_buf;
    strings->d_buf = (void *)((uintptr_t)path - offset);
    Dwarf_Die split = {0};
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    strings->d_buf = real;
    return split.cu ? dwarf_cu_getdwarf(split.cu) : NULL;
}

static Dwarf *open_image_through_skeleton(const GByteArray *image, Dwarf_Die *skeleton)
{
    int fd = memfd_create("unit.dwo", MFD_CLOEXEC);
    if (fd < 0)
        return NULL;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    Dwarf *dwarf = write(fd, image->data, image->len) == image->len ? open_through_skeleton(skeleton, path) : NULL;
    close(fd);
    return dwarf;
}

CxpHandle *cxp_handle_open_split(const CxpUnit *unit, Dwarf_Die *skeleton, GError **error)
{
    CxpBytes strings;
    g_autoptr(GByteArray) image = NULL;
    if (!cxp_section_read_strings(cxp_units_source(unit->owner)->sections[CXP_DEBUG_STR], &strings, error) ||
        !(image = make_image(unit, error)))
        return NULL;
    CxpHandle *self = g_new0(CxpHandle, 1);
    if (skeleton) {
        self->dwarf = open_image_through_skeleton(image, skeleton);
        self->is_borrowed = true;
    } else {
        self->image = g_steal_pointer(&image);
        self->elf = elf_memory((char *)self->image->data, self->image->len);
        self->dwarf = self->elf ? dwarf_begin_elf(self->elf, DWARF_C_READ, NULL) : NULL;
    }
    Elf_Data *stand_in = self->dwarf ? find_data(dwarf_getelf(self->dwarf), "debug_str.dwo") : NULL;
    if (!stand_in) {
        cxp_handle_free(self);
        return fail_to_open(cxp_units_source(unit->owner)->file, error);
    }
    aim(stand_in, strings);
    return self;
}

void cxp_handle_free(CxpHandle *self)
{
    if (!self)
        return;
    if (!self->is_borrowed)
        dwarf_end(self->dwarf);
    elf_end(self->elf);
    g_clear_pointer(&self->image, g_byte_array_unref);
    g_free(self);
}
