#include "elf/relocations.h"

#include "base/range.h"

typedef struct Slot {
    uint64_t addr, target;
} Slot;

struct CxpRelocations {
    GArray *slots; /* in address order */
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

static void read_table(GArray *slots, Elf *elf, Elf_Scn *header, const CxpRange got[2])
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
            (number && (!gelf_getsym(symbols, number, &symbol) || symbol.st_shndx == SHN_UNDEF)))
            continue;
        Slot slot = {entry.r_offset, symbol.st_value + (uint64_t)entry.r_addend};
        g_array_append_val(slots, slot);
    }
}

CxpRelocations *cxp_relocations_new(const CxpElfFile *file)
{
    CxpRelocations *self = g_new(CxpRelocations, 1);
    self->slots = g_array_new(false, false, sizeof(Slot));
    const CxpRange got[2] = {range_of(file, ".got"), range_of(file, ".got.plt")};
    const GPtrArray *sections = cxp_elf_file_sections(file);
    for (guint i = 0; i < sections->len; i++)
        read_table(self->slots, cxp_elf_file_elf(file), cxp_section_header(sections->pdata[i]), got);
    g_array_sort(self->slots, compare_slots);
    return self;
}

void cxp_relocations_free(CxpRelocations *self)
{
    if (!self)
        return;
    g_array_unref(self->slots);
    g_free(self);
}

uint64_t cxp_relocations_target(const CxpRelocations *self, uint64_t addr)
{
    guint at = 0;
    return g_array_binary_search(self->slots, &(Slot){.addr = addr}, compare_slots, &at)
               ? g_array_index(self->slots, Slot, at).target
               : 0;
}
