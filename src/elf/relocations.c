#include "elf/relocations.h"

#include "base/range.h"

typedef struct Slot {
    uint64_t addr, target;
} Slot;

struct CxpRelocations {
    GArray *slots;                /* in address order */
    GHashTable *slots_by_address; /* from the address of a variable that the file defines to that of its slot */
    GHashTable *slots_by_name;    /* from a symbol's name to the address of its slot */
};

static int compare_slots(gconstpointer a, gconstpointer b)
{
    return cxp_compare(((const Slot *)a)->addr, ((const Slot *)b)->addr);
}

static CxpRange range_of(const CxpElfFile *file, const char *name)
{
    GElf_Shdr fields;
    const CxpSection *section = cxp_elf_file_section(file, name);
    if (!section || !gelf_getshdr(cxp_section_header(section), &fields))
        return (CxpRange){0};
    return (CxpRange){fields.sh_addr, fields.sh_addr + fields.sh_size};
}

static void add_data_slot(CxpRelocations *self, Elf *elf, Elf_Scn *symbols, const GElf_Sym *symbol,
                          const GElf_Rela *entry)
{
    GElf_Shdr fields;
    if (GELF_ST_TYPE(symbol->st_info) != STT_OBJECT || entry->r_addend || !gelf_getshdr(symbols, &fields))
        return;
    if (symbol->st_shndx != SHN_UNDEF)
        g_hash_table_insert(self->slots_by_address, GSIZE_TO_POINTER(symbol->st_value),
                            GSIZE_TO_POINTER(entry->r_offset));
    char *name = elf_strptr(elf, fields.sh_link, symbol->st_name);
    if (name)
        g_hash_table_insert(self->slots_by_name, name, GSIZE_TO_POINTER(entry->r_offset));
}

static void read_table(CxpRelocations *self, Elf *elf, Elf_Scn *header, const CxpRange got[2])
{
    GElf_Shdr fields;
    if (!gelf_getshdr(header, &fields) || fields.sh_type != SHT_RELA || !(fields.sh_flags & SHF_ALLOC))
        return;
    Elf_Data *table = elf_getdata(header, NULL), *symbols = elf_getdata(elf_getscn(elf, fields.sh_link), NULL);
    GElf_Rela entry;
    for (int i = 0; gelf_getrela(table, i, &entry); i++) {
        GElf_Sym symbol = {0};
        int number = (int)GELF_R_SYM(entry.r_info);
        if (!(cxp_range_holds(got[0], entry.r_offset) || cxp_range_holds(got[1], entry.r_offset)) ||
            (number && !gelf_getsym(symbols, number, &symbol)))
            continue;
        add_data_slot(self, elf, elf_getscn(elf, fields.sh_link), &symbol, &entry);
        if (number && symbol.st_shndx == SHN_UNDEF)
            continue;
        Slot slot = {entry.r_offset, symbol.st_value + (uint64_t)entry.r_addend};
        g_array_append_val(self->slots, slot);
    }
}

CxpRelocations *cxp_relocations_new(const CxpElfFile *file)
{
    CxpRelocations *self = g_new(CxpRelocations, 1);
    self->slots = g_array_new(false, false, sizeof(Slot));
    self->slots_by_address = g_hash_table_new(NULL, NULL);
    self->slots_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    const CxpRange got[2] = {range_of(file, ".got"), range_of(file, ".got.plt")};
    const GPtrArray *sections = cxp_elf_file_sections(file);
    for (guint i = 0; i < sections->len; i++)
        read_table(self, cxp_elf_file_elf(file), cxp_section_header(sections->pdata[i]), got);
    g_array_sort(self->slots, compare_slots);
    return self;
}

void cxp_relocations_free(CxpRelocations *self)
{
    if (!self)
        return;
    g_array_unref(self->slots);
    g_hash_table_unref(self->slots_by_name);
    g_hash_table_unref(self->slots_by_address);
    g_free(self);
}

uint64_t cxp_relocations_target(const CxpRelocations *self, uint64_t addr)
{
    guint at = 0;
    return g_array_binary_search(self->slots, &(Slot){.addr = addr}, compare_slots, &at)
               ? g_array_index(self->slots, Slot, at).target
               : 0;
}

uint64_t cxp_relocations_data_slot(const CxpRelocations *self, const char *symbol)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(self->slots_by_name, symbol));
}

uint64_t cxp_relocations_data_slot_at(const CxpRelocations *self, uint64_t addr)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(self->slots_by_address, GSIZE_TO_POINTER(addr)));
}
