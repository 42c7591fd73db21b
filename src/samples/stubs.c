#include "samples/stubs.h"

#include "arch/arch.h"

#define STUB_ALIGNMENT 8

/* An IFUNC of the program's own has no symbol in its relocation, only the address of its resolver. */
static const char *name_of_resolver(CxpBinary *binary, uint64_t addr)
{
    CxpSymbols *symbols = cxp_binary_symbols(binary, NULL);
    g_autoptr(GPtrArray) found = symbols ? cxp_symbols_starting_at(symbols, addr) : NULL;
    return found && found->len ? ((const CxpSymbol *)found->pdata[0])->name : NULL;
}

static void read_relocations(CxpBinary *binary, Elf_Scn *section, const GElf_Shdr *header, GHashTable *names)
{
    Elf *elf = cxp_elf_file_elf(cxp_binary_file(binary));
    Elf_Scn *table = elf_getscn(elf, header->sh_link);
    GElf_Shdr table_header = {0};
    gelf_getshdr(table, &table_header);
    Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        GElf_Sym symbol;
        const char *name = NULL;
        if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE)
            name = name_of_resolver(binary, relocation.r_addend);
        else if (GELF_R_SYM(relocation.r_info) && gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
            name = elf_strptr(elf, table_header.sh_link, symbol.st_name);
        if (name && *name)
            g_hash_table_insert(names, GSIZE_TO_POINTER(relocation.r_offset), (void *)name);
    }
}

/* By the address of the slot that the loader fills. */
static GHashTable *read_slot_names(CxpBinary *binary)
{
    GHashTable *names = g_hash_table_new(NULL, NULL);
    Elf *elf = cxp_elf_file_elf(cxp_binary_file(binary));
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
            read_relocations(binary, section, &header, names);
    return names;
}

/* x86-64 jumps through the slot; aarch64 first puts its address together in a register. */
static uint64_t slot_of(const CxpArch *arch, const CxpBinary *binary, CxpRange stub, uint64_t jump_addr)
{
    CxpMove move = arch->effects(cxp_binary_bytes_at(binary, jump_addr), jump_addr).moves[0];
    if (move.kind == CXP_MOVE_LOAD)
        return move.offset;
    CxpBytes code = cxp_binary_bytes_at(binary, stub.start);
    code.size = MIN(code.size, stub.end - stub.start);
    g_autoptr(GArray) addrs = cxp_arch_loaded_addresses(arch, code, stub.start);
    return addrs->len ? g_array_index(addrs, uint64_t, addrs->len - 1) : 0;
}

static void read_section(const CxpArch *arch, const CxpBinary *binary, CxpRange range, GHashTable *names,
                         CxpSpans *stubs)
{
    CxpInstruction instruction;
    for (CxpRange stub = {range.start, range.start};
         stub.end < range.end && arch->decode(cxp_binary_bytes_at(binary, stub.end), stub.end, &instruction);) {
        stub.end += instruction.length;
        void *name = instruction.control == CXP_CONTROL_INDIRECT
                         ? g_hash_table_lookup(names, GSIZE_TO_POINTER(slot_of(arch, binary, stub, instruction.addr)))
                         : NULL;
        if (name)
            cxp_spans_put(stubs, (CxpSpan){stub, stub.start, name});
        /* What lies between stubs is padding, or the jumps that lazy binding takes once. */
        if (instruction.control != CXP_CONTROL_NEXT || (instruction.is_inert && stub.start % STUB_ALIGNMENT))
            stub.start = stub.end;
    }
}

CxpSpans *cxp_stubs_find(CxpBinary *binary)
{
    static const char *const section_names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    CxpSpans *stubs = cxp_spans_new();
    const CxpArch *arch = cxp_arch_for(cxp_binary_machine(binary), NULL);
    g_autoptr(GHashTable) names = read_slot_names(binary);
    for (size_t i = 0; arch && i < G_N_ELEMENTS(section_names); i++) {
        const CxpSection *section = cxp_elf_file_section(cxp_binary_file(binary), section_names[i]);
        GElf_Shdr header;
        if (section && gelf_getshdr(cxp_section_header(section), &header))
            read_section(arch, binary, (CxpRange){header.sh_addr, header.sh_addr + header.sh_size}, names, stubs);
    }
    return stubs;
}
