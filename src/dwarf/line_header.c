#include "dwarf/line_header.h"
#include "base/error.h"
#include "scan/entry.h"
#include <dwarf.h>
#include <inttypes.h>

/* The fields up to header_length, in their longest form: 64-bit DWARF 5. */
#define MAX_PREFIX_BYTES 24

bool cxp_line_header_fail(const CxpLineHeader *self, const char *what, GError **error)
{
    return cxp_fail(error, CXXPROBE_ERROR_MALFORMED,
                    "%s: the debug info is damaged at .debug_line+0x%" PRIx64 ": a line table %s",
                    cxp_elf_file_path(cxp_units_source(self->unit->owner)->file), self->offset, what);
}

/* Reads as far as header_length, and leaves @rest on the remainder of the header. */
static bool read_prefix(CxpLineHeader *self, CxpReader *rest, GError **error)
{
    CxpBytes section;
    if (!cxp_units_section(self->unit->owner, CXP_DEBUG_LINE, self->offset, self->offset + MAX_PREFIX_BYTES, &section,
                           error))
        return false;
    CxpReader reader = cxp_reader_at(section, self->offset);
    CxpReader table = cxp_form_read_record(&reader, &self->offset_size);
    self->version = cxp_reader_u16(&table);
    if (self->version >= 5)
        cxp_reader_take(&table, 2); /* the sizes of addresses and of segment selectors */
    uint64_t header_length = cxp_reader_uint(&table, self->offset_size);
    *rest = cxp_reader_slice(&table, header_length);
    if (table.failed)
        return cxp_line_header_fail(self, "is cut short", error);
    if (self->version < 2 || self->version > 5)
        return cxp_line_header_fail(self, "has an unknown version", error);
    self->program_offset = (uint64_t)(table.at - section.data);
    self->end_offset = (uint64_t)(table.end - section.data);
    return cxp_units_section(self->unit->owner, CXP_DEBUG_LINE, self->offset, self->program_offset, &section, error);
}

static void read_parameters(CxpLineHeader *self, CxpReader *reader)
{
    self->instruction_size = cxp_reader_u8(reader);
    if (self->version >= 4)
        cxp_reader_u8(reader); /* operations for each instruction: more than one only on VLIW machines */
    self->default_is_stmt = cxp_reader_u8(reader);
    self->line_base = (int8_t)cxp_reader_u8(reader);
    self->line_range = cxp_reader_u8(reader);
    self->opcode_base = cxp_reader_u8(reader);
    if (!self->line_range || !self->opcode_base) {
        cxp_reader_fail(reader);
        return;
    }
    self->range_reciprocal = UINT16_MAX / self->line_range + 1;
    self->operand_counts = cxp_reader_take(reader, self->opcode_base - 1U);
}

CxpLineFile cxp_line_file_read(CxpReader *reader)
{
    CxpLineFile file = {.name = cxp_reader_string(reader)};
    if (*file.name) {
        file.folder = cxp_reader_uleb(reader);
        cxp_reader_uleb(reader); /* time */
        cxp_reader_uleb(reader); /* size */
    }
    return file;
}

static void read_old_names(CxpLineHeader *self, CxpReader *reader)
{
    g_ptr_array_add(self->folders, NULL);
    for (const char *name; *(name = cxp_reader_string(reader));)
        g_ptr_array_add(self->folders, (void *)name);

    g_array_set_size(self->files, 1);
    for (CxpLineFile file; *(file = cxp_line_file_read(reader)).name;)
        g_array_append_val(self->files, file);
}

/* What the entries of a version 5 header are read with. */
typedef struct EntryReader {
    const CxpUnit *unit;
    CxpFormSizes sizes;
    CxpReader *reader;
    CxpBytes line_strings;
} EntryReader;

/* Compilers write paths in the first two forms, which need no .debug_str to be inflated. */
static const char *read_path(EntryReader *self, unsigned form)
{
    if (form == DW_FORM_string)
        return cxp_reader_string(self->reader);
    CxpAttribute path = {.form = form};
    path.value = cxp_form_read(self->reader, &path.form, self->sizes);
    if (form == DW_FORM_line_strp) {
        CxpReader strings = cxp_reader_at(self->line_strings, path.value);
        const char *text = cxp_reader_string(&strings);
        return strings.failed ? NULL : text;
    }
    CxpTexts texts;
    bool is_ready = path.form == form && cxp_texts_init(&texts, self->unit->owner, NULL);
    return is_ready ? cxp_texts_get(&texts, cxp_text_of(self->unit, &path)) : NULL;
}

/* Folders and files are written alike: a list of (content, form), then the entries. Appends CxpLineFile.
 * Each must have a path, which bounds their number by the header's size. */
static void read_entries(EntryReader *self, GArray *entries)
{
    CxpReader *reader = self->reader;
    struct {
        uint64_t content;
        unsigned form;
    } fields[UINT8_MAX];
    unsigned field_count = cxp_reader_u8(reader);
    for (unsigned i = 0; i < field_count; i++) {
        fields[i].content = cxp_reader_uleb(reader);
        fields[i].form = (unsigned)cxp_reader_uleb(reader);
    }
    for (uint64_t left = cxp_reader_uleb(reader); left && !reader->failed; left--) {
        CxpLineFile entry = {0};
        for (unsigned i = 0; i < field_count; i++) {
            unsigned form = fields[i].form;
            if (fields[i].content == DW_LNCT_path)
                entry.name = read_path(self, form);
            else if (fields[i].content == DW_LNCT_directory_index)
                entry.folder = cxp_form_read(reader, &form, self->sizes);
            else if (fields[i].content == DW_LNCT_MD5 && form == DW_FORM_data16)
                entry.md5 = cxp_reader_take(reader, CXP_MD5_BYTES);
            else
                cxp_form_read(reader, &form, self->sizes);
        }
        if (entry.name)
            g_array_append_val(entries, entry);
        else
            cxp_reader_fail(reader);
    }
}

static bool read_new_names(CxpLineHeader *self, CxpReader *reader, GError **error)
{
    EntryReader entries = {
        .unit = self->unit, .sizes = {5, self->offset_size, self->unit->address_size}, .reader = reader};
    if (!cxp_unit_section(self->unit, CXP_DEBUG_LINE_STR, &entries.line_strings, error))
        return false;
    g_autoptr(GArray) folders = g_array_new(false, false, sizeof(CxpLineFile));
    read_entries(&entries, folders);
    for (guint i = 0; i < folders->len; i++)
        g_ptr_array_add(self->folders, (void *)g_array_index(folders, CxpLineFile, i).name);
    read_entries(&entries, self->files);
    return true;
}

bool cxp_line_header_read(CxpLineHeader *self, const CxpUnit *unit, uint64_t offset, GError **error)
{
    *self = (CxpLineHeader){
        .unit = unit,
        .offset = offset,
        .folders = g_ptr_array_new(),
        .files = g_array_new(false, true, sizeof(CxpLineFile)),
    };
    CxpReader reader;
    if (!read_prefix(self, &reader, error))
        return false;
    read_parameters(self, &reader);
    if (self->version < 5)
        read_old_names(self, &reader);
    else if (!read_new_names(self, &reader, error))
        return false;
    return !reader.failed || cxp_line_header_fail(self, "has a damaged header", error);
}

void cxp_line_header_clear(CxpLineHeader *self)
{
    g_clear_pointer(&self->folders, g_ptr_array_unref);
    g_clear_pointer(&self->files, g_array_unref);
}

static const char *folder_at(const CxpLineHeader *self, uint64_t index)
{
    return index < self->folders->len ? self->folders->pdata[index] : NULL;
}

char *cxp_line_header_path(const CxpLineHeader *self, const CxpLineFile *file)
{
    if (g_path_is_absolute(file->name))
        return g_strdup(file->name);
    /* From version 5 on, folder 0 is the unit's own, even where it is relative. */
    const char *folder = folder_at(self, file->folder) ?: "";
    bool is_rooted = g_path_is_absolute(folder) || (file->folder == 0 && *folder);
    const char *root = is_rooted ? NULL : self->unit_folder ?: folder_at(self, 0);
    return g_build_filename(root ?: "", folder, file->name, NULL);
}
