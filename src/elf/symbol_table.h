/* One ELF symbol table, used where it lies in the file. A symbol is decoded only when somebody asks for it. */
#pragma once
#include "elf/symbols.h"

typedef struct CxpSymbolTable {
    const CxpLayout *layout;
    CxpBytes entries, strings, version_numbers;
    GPtrArray *versions;
    uint32_t count;
    bool is_64_bit;
    CxpSymbol **decoded; /* in blocks, made on demand */
    GStringChunk *cut_names;
} CxpSymbolTable;

/* The .symtab of @file, which may be NULL, or the program's dynamic symbols. Empty if there are none. */
CxpSymbolTable *cxp_symbol_table_new(const CxpElfFile *file, const CxpLayout *layout, GError **error);
CxpSymbolTable *cxp_symbol_table_new_dynamic(const CxpElfFile *program, const CxpLayout *layout);
void cxp_symbol_table_free(CxpSymbolTable *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpSymbolTable, cxp_symbol_table_free)

static inline GElf_Sym cxp_symbol_table_entry(const CxpSymbolTable *self, uint32_t index)
{
    if (self->is_64_bit) {
        Elf64_Sym entry;
        memcpy(&entry, self->entries.data + index * sizeof entry, sizeof entry);
        return entry;
    }
    Elf32_Sym entry;
    memcpy(&entry, self->entries.data + index * sizeof entry, sizeof entry);
    return (GElf_Sym){entry.st_name, entry.st_info, entry.st_other, entry.st_shndx, entry.st_value, entry.st_size};
}

/* Whether it names a function or an IFUNC, provided that its address is in code. */
static inline bool cxp_symbol_entry_is_callable(const GElf_Sym *entry)
{
    unsigned type = GELF_ST_TYPE(entry->st_info);
    bool is_label = type == STT_NOTYPE && GELF_ST_BIND(entry->st_info) != STB_LOCAL;
    return entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || is_label);
}

/* NULL for an entry of no use: a file, a section, a local label. */
const CxpSymbol *cxp_symbol_table_get(CxpSymbolTable *self, uint32_t index);
/* An array of CxpSymbol: the untyped local labels in code. */
GArray *cxp_symbol_table_local_labels(const CxpSymbolTable *self);
/* Appends to @found the symbols whose name contains @text. */
void cxp_symbol_table_search(CxpSymbolTable *self, const char *text, GPtrArray *found);
