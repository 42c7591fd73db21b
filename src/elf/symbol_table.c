#include "elf/symbol_table.h"

#include "base/error.h"
#include "base/range_search.h"
#include "base/string_table.h"
#include "elf/dynamic.h"

#define MAX_SYMBOLS (UINT32_C(1) << 28)
#define BLOCK_SYMBOLS 16
#define VERSION_HIDDEN 0x8000

static CxpSymbolTable *table_new(const CxpElfFile *file, const CxpLayout *layout, CxpBytes entries, CxpBytes strings)
{
    CxpSymbolTable *self = g_new0(CxpSymbolTable, 1);
    self->layout = layout;
    self->is_64_bit = file && gelf_getclass(cxp_elf_file_elf(file)) == ELFCLASS64;
    self->entries = entries;
    self->count = (uint32_t)MIN(entries.size / (self->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)), MAX_SYMBOLS);
    /* Up to the last NUL, so that every offset inside starts a string that ends. */
    const uint8_t *last = strings.size ? memrchr(strings.data, 0, strings.size) : NULL;
    self->strings = (CxpBytes){strings.data, last ? (size_t)(last + 1 - strings.data) : 0};
    self->decoded = g_new0(CxpSymbol *, self->count / BLOCK_SYMBOLS + 1);
    self->cut_names = g_string_chunk_new(1024);
    return self;
}

static CxpSection *linked_section(const CxpElfFile *file, const CxpSection *section)
{
    GElf_Shdr header = {0};
    gelf_getshdr(cxp_section_header(section), &header);
    const GPtrArray *sections = cxp_elf_file_sections(file);
    for (guint i = 0; i < sections->len; i++)
        if (elf_ndxscn(cxp_section_header(sections->pdata[i])) == header.sh_link)
            return sections->pdata[i];
    return NULL;
}

CxpSymbolTable *cxp_symbol_table_new(const CxpElfFile *file, const CxpLayout *layout, GError **error)
{
    CxpSection *section = file ? cxp_elf_file_section(file, ".symtab") : NULL;
    CxpSection *names = section ? linked_section(file, section) : NULL;
    if (section && !names) {
        cxp_error_set(error, CXXPROBE_ERROR_MALFORMED, "%s is damaged: its symbols have no names.",
                      cxp_elf_file_path(file));
        return NULL;
    }
    CxpBytes entries = {0}, strings = {0};
    if (!cxp_section_read(section, &entries, error) || !cxp_section_read_strings(names, &strings, error))
        return NULL;
    return table_new(file, layout, entries, strings);
}

CxpSymbolTable *cxp_symbol_table_new_dynamic(const CxpElfFile *program, const CxpLayout *layout)
{
    CxpDynamic dynamic = cxp_dynamic_read(program, layout);
    const CxpSection *section = cxp_elf_file_section(program, ".dynsym");
    uint64_t size =
        section ? cxp_section_bytes(section).size
                : cxp_dynamic_symbol_count(&dynamic) * gelf_fsize(cxp_elf_file_elf(program), ELF_T_SYM, 1, EV_CURRENT);
    CxpBytes entries = cxp_dynamic_bytes(&dynamic, DT_SYMTAB);
    entries.size = MIN(entries.size, size);
    CxpSymbolTable *self = table_new(program, layout, entries, dynamic.strings);
    self->version_numbers = cxp_dynamic_bytes(&dynamic, DT_VERSYM);
    self->versions = cxp_dynamic_versions(&dynamic);
    return self;
}

void cxp_symbol_table_free(CxpSymbolTable *self)
{
    if (!self)
        return;
    for (uint32_t i = 0; i <= self->count / BLOCK_SYMBOLS; i++)
        g_free(self->decoded[i]);
    g_free(self->decoded);
    g_string_chunk_free(self->cut_names);
    g_clear_pointer(&self->versions, g_ptr_array_unref);
    g_free(self);
}

static bool classify(const CxpSymbolTable *self, const GElf_Sym *entry, CxpSymbolKind *kind)
{
    unsigned type = GELF_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF) {
        *kind = CXP_SYMBOL_IMPORT;
        return true;
    }
    if (cxp_symbol_entry_is_callable(entry)) {
        *kind = type == STT_GNU_IFUNC ? CXP_SYMBOL_IFUNC : CXP_SYMBOL_FUNCTION;
        return type != STT_NOTYPE || cxp_layout_code_at(self->layout, entry->st_value);
    }
    *kind = type == STT_TLS ? CXP_SYMBOL_THREAD_LOCAL : CXP_SYMBOL_OBJECT;
    return entry->st_shndx != SHN_ABS && (type == STT_TLS || type == STT_OBJECT);
}

/* .dynsym has a table of versions beside it; .symtab spells them out, as name@OLD or name@@DEFAULT. */
static void read_version(CxpSymbolTable *self, uint32_t index, CxpSymbol *symbol)
{
    const char *at = strchr(symbol->name + 1, '@');
    if (at) {
        symbol->is_old_version = at[1] != '@';
        symbol->version = symbol->is_old_version ? at + 1 : at + 2;
        symbol->name = g_string_chunk_insert_len(self->cut_names, symbol->name, at - symbol->name);
    } else if (self->versions) {
        CxpReader reader = cxp_reader_at(self->version_numbers, index * sizeof(GElf_Versym));
        unsigned stored = cxp_reader_u16(&reader);
        unsigned number = stored & ~VERSION_HIDDEN;
        symbol->version = number < self->versions->len ? self->versions->pdata[number] : NULL;
        symbol->is_old_version = symbol->version && (stored & VERSION_HIDDEN);
    }
    if (symbol->kind == CXP_SYMBOL_IMPORT)
        symbol->is_old_version = false;
}

const CxpSymbol *cxp_symbol_table_get(CxpSymbolTable *self, uint32_t index)
{
    CxpSymbol **block = &self->decoded[index / BLOCK_SYMBOLS];
    if (!*block)
        *block = g_new0(CxpSymbol, BLOCK_SYMBOLS);
    CxpSymbol *symbol = &(*block)[index % BLOCK_SYMBOLS];
    if (symbol->name)
        return symbol;
    GElf_Sym entry = cxp_symbol_table_entry(self, index);
    CxpSymbolKind kind;
    if (entry.st_name >= self->strings.size || !self->strings.data[entry.st_name] || !classify(self, &entry, &kind))
        return NULL;
    symbol->kind = kind;
    symbol->name = (const char *)self->strings.data + entry.st_name;
    /* An import's value is its PLT stub, if anything. */
    symbol->addr = symbol->kind == CXP_SYMBOL_IMPORT ? 0 : entry.st_value;
    symbol->size = entry.st_size;
    symbol->is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL;
    symbol->is_weak = GELF_ST_BIND(entry.st_info) == STB_WEAK;
    read_version(self, index, symbol);
    return symbol;
}

GArray *cxp_symbol_table_local_labels(const CxpSymbolTable *self)
{
    GArray *labels = g_array_new(false, false, sizeof(CxpSymbol));
    for (uint32_t i = 0; i < self->count; i++) {
        GElf_Sym entry = cxp_symbol_table_entry(self, i);
        if (entry.st_info != GELF_ST_INFO(STB_LOCAL, STT_NOTYPE) || entry.st_name >= self->strings.size ||
            !cxp_layout_code_at(self->layout, entry.st_value))
            continue;
        CxpSymbol label = {.name = (const char *)self->strings.data + entry.st_name,
                           .addr = entry.st_value,
                           .kind = CXP_SYMBOL_FUNCTION,
                           .is_local = true};
        /* Not Arm's mapping symbols ($x), nor the assembler's and annobin's own (.L3). */
        if (g_ascii_isalpha(label.name[0]) || label.name[0] == '_')
            g_array_append_val(labels, label);
    }
    return labels;
}

void cxp_symbol_table_search(CxpSymbolTable *self, const char *text, GPtrArray *found)
{
    g_autoptr(GArray) offsets = *text ? cxp_string_table_search(self->strings, text, strlen(text)) : NULL;
    if (offsets && offsets->len == 0)
        return;
    for (uint32_t i = 0; i < self->count; i++) {
        if (offsets && !cxp_sorted_ranges_find(offsets, cxp_symbol_table_entry(self, i).st_name))
            continue;
        const CxpSymbol *symbol = cxp_symbol_table_get(self, i);
        if (symbol && strstr(symbol->name, text))
            g_ptr_array_add(found, (void *)symbol);
    }
}
