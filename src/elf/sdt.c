#include "elf/sdt.h"

#include "base/error.h"

#define NT_STAPSDT 3

/* Every note records where .stapsdt.base was at link time. A tool that moves the code later, as prelink does,
 * moves that section but leaves the notes alone. */
static uint64_t shift_since_link(const CxpElfFile *file, uint64_t linked_base)
{
    const CxpSection *base = cxp_elf_file_section(file, ".stapsdt.base");
    GElf_Shdr header;
    return linked_base && base && gelf_getshdr(cxp_section_header(base), &header) ? header.sh_addr - linked_base : 0;
}

static bool read_marker(const CxpElfFile *file, CxpReader body, CxpSdtNote *note)
{
    size_t word_size = gelf_getclass(cxp_elf_file_elf(file)) == ELFCLASS64 ? 8 : 4;
    note->addr = cxp_reader_uint(&body, word_size);
    uint64_t shift = shift_since_link(file, cxp_reader_uint(&body, word_size));
    note->semaphore_addr = cxp_reader_uint(&body, word_size);
    note->addr += note->addr ? shift : 0;
    note->semaphore_addr += note->semaphore_addr ? shift : 0;
    note->provider = cxp_reader_string(&body);
    note->name = cxp_reader_string(&body);
    note->arguments = cxp_reader_string(&body);
    return !body.failed;
}

static CxpReader take_padded(CxpReader *reader, uint32_t size)
{
    CxpReader part = cxp_reader_slice(reader, size);
    cxp_reader_take(reader, MIN(-size % 4, cxp_reader_left(reader)));
    return part;
}

GArray *cxp_sdt_notes_read(const CxpElfFile *file, GError **error)
{
    CxpBytes bytes = {0};
    if (!cxp_section_read(cxp_elf_file_section(file, ".note.stapsdt"), &bytes, error))
        return NULL;
    g_autoptr(GArray) notes = g_array_new(false, false, sizeof(CxpSdtNote));
    for (CxpReader reader = cxp_reader_at(bytes, 0); cxp_reader_left(&reader) >= sizeof(GElf_Nhdr);) {
        size_t offset = bytes.size - cxp_reader_left(&reader);
        uint32_t owner_size = cxp_reader_u32(&reader);
        uint32_t body_size = cxp_reader_u32(&reader);
        uint32_t type = cxp_reader_u32(&reader);
        CxpReader owner = take_padded(&reader, owner_size);
        CxpReader body = take_padded(&reader, body_size);
        bool is_marker = type == NT_STAPSDT && strcmp(cxp_reader_string(&owner), "stapsdt") == 0;
        CxpSdtNote note;
        if (reader.failed || (is_marker && !read_marker(file, body, &note))) {
            cxp_error_set(error, CXXPROBE_ERROR_MALFORMED,
                          "%s is damaged: the note at .note.stapsdt+0x%zx is cut short.", cxp_elf_file_path(file),
                          offset);
            return NULL;
        }
        if (is_marker)
            g_array_append_val(notes, note);
    }
    return g_steal_pointer(&notes);
}
