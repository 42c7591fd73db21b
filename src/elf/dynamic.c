#include "elf/dynamic.h"

#define VERSION_NUMBERS 0x8000

static bool next_entry(const CxpDynamic *self, CxpReader *reader, uint64_t *tag, uint64_t *value)
{
    *tag = cxp_reader_uint(reader, self->word_size);
    *value = cxp_reader_uint(reader, self->word_size);
    return !reader->failed && *tag != DT_NULL;
}

static const char *string_at(CxpBytes strings, uint64_t offset)
{
    CxpReader reader = cxp_reader_at(strings, offset);
    const char *text = cxp_reader_string(&reader);
    return *text ? text : NULL;
}

CxpDynamic cxp_dynamic_read(const CxpElfFile *file, const CxpLayout *layout)
{
    Elf *elf = cxp_elf_file_elf(file);
    CxpDynamic self = {.layout = layout, .word_size = gelf_getclass(elf) == ELFCLASS64 ? 8 : 4};
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_DYNAMIC)
            self.entries = cxp_layout_bytes_at(layout, header.p_vaddr);
        else if (header.p_type == PT_INTERP)
            self.interpreter = string_at(layout->file, header.p_offset);
    }
    self.strings = cxp_dynamic_bytes(&self, DT_STRTAB);
    uint64_t size = cxp_dynamic_value(&self, DT_STRSZ);
    self.strings.size = MIN(self.strings.size, size);
    return self;
}

uint64_t cxp_dynamic_value(const CxpDynamic *self, uint64_t tag)
{
    CxpReader reader = cxp_reader_at(self->entries, 0);
    for (uint64_t own = 0, value = 0; next_entry(self, &reader, &own, &value);)
        if (own == tag)
            return value;
    return 0;
}

CxpBytes cxp_dynamic_bytes(const CxpDynamic *self, uint64_t tag)
{
    uint64_t addr = cxp_dynamic_value(self, tag);
    return addr ? cxp_layout_bytes_at(self->layout, addr) : (CxpBytes){0};
}

const char *cxp_dynamic_string(const CxpDynamic *self, uint64_t tag)
{
    return string_at(self->strings, cxp_dynamic_value(self, tag));
}

GPtrArray *cxp_dynamic_needed(const CxpDynamic *self)
{
    GPtrArray *names = g_ptr_array_new();
    CxpReader reader = cxp_reader_at(self->entries, 0);
    for (uint64_t tag = 0, value = 0; next_entry(self, &reader, &tag, &value);) {
        const char *name = tag == DT_NEEDED ? string_at(self->strings, value) : NULL;
        if (name)
            g_ptr_array_add(names, (void *)name);
    }
    return names;
}

/* Copies the record at @offset. Version records are the same in both ELF classes. */
static bool read_record(CxpBytes bytes, uint64_t offset, void *record, size_t size)
{
    CxpReader reader = cxp_reader_at(bytes, offset);
    const uint8_t *stored = cxp_reader_take(&reader, size);
    if (stored)
        memcpy(record, stored, size);
    return stored != NULL;
}

static void name_version(GPtrArray *names, unsigned number, const char *name)
{
    number %= VERSION_NUMBERS;
    if (number >= names->len)
        g_ptr_array_set_size(names, (int)number + 1);
    names->pdata[number] = (void *)name;
}

static void read_defined_versions(const CxpDynamic *self, GPtrArray *names)
{
    CxpBytes bytes = cxp_dynamic_bytes(self, DT_VERDEF);
    GElf_Verdef version;
    for (uint64_t at = 0; read_record(bytes, at, &version, sizeof version); at += version.vd_next) {
        GElf_Verdaux first;
        if (!(version.vd_flags & VER_FLG_BASE) && read_record(bytes, at + version.vd_aux, &first, sizeof first))
            name_version(names, version.vd_ndx, string_at(self->strings, first.vda_name));
        if (version.vd_next == 0)
            break;
    }
}

static void read_needed_versions(const CxpDynamic *self, GPtrArray *names)
{
    CxpBytes bytes = cxp_dynamic_bytes(self, DT_VERNEED);
    unsigned seen = 0;
    GElf_Verneed library;
    for (uint64_t at = 0; read_record(bytes, at, &library, sizeof library); at += library.vn_next) {
        uint64_t version_at = at + library.vn_aux;
        GElf_Vernaux version;
        for (unsigned i = 0; i < library.vn_cnt && seen++ < VERSION_NUMBERS; i++) {
            if (!read_record(bytes, version_at, &version, sizeof version))
                return;
            name_version(names, version.vna_other, string_at(self->strings, version.vna_name));
            version_at += version.vna_next;
        }
        if (library.vn_next == 0)
            break;
    }
}

GPtrArray *cxp_dynamic_versions(const CxpDynamic *self)
{
    GPtrArray *names = g_ptr_array_new();
    read_defined_versions(self, names);
    read_needed_versions(self, names);
    return names;
}

/* The table ends with the chain of the highest bucket, whose last link has its low bit set. */
static uint64_t count_gnu_hash(const CxpDynamic *self)
{
    CxpReader reader = cxp_reader_at(cxp_dynamic_bytes(self, DT_GNU_HASH), 0);
    uint32_t buckets = cxp_reader_u32(&reader);
    uint32_t first_hashed = cxp_reader_u32(&reader);
    uint64_t bloom_words = cxp_reader_u32(&reader);
    cxp_reader_take(&reader, sizeof(uint32_t) + bloom_words * self->word_size);
    uint64_t last = 0;
    for (uint32_t i = 0; i < buckets && !reader.failed; i++) {
        uint32_t start = cxp_reader_u32(&reader);
        last = MAX(last, start);
    }
    if (last < first_hashed)
        return first_hashed;
    cxp_reader_take(&reader, (last - first_hashed) * sizeof(uint32_t));
    while (!(cxp_reader_u32(&reader) & 1) && !reader.failed)
        last++;
    return reader.failed ? 0 : last + 1;
}

uint64_t cxp_dynamic_symbol_count(const CxpDynamic *self)
{
    CxpReader hash = cxp_reader_at(cxp_dynamic_bytes(self, DT_HASH), sizeof(uint32_t));
    uint32_t chains = cxp_reader_u32(&hash);
    return chains ? chains : count_gnu_hash(self);
}
