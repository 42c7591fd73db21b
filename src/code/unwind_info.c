#include "code/unwind_info.h"
#include <dwarf.h>

/* A 4-byte distance from @base. */
static uint64_t read_address(CxpReader *reader, uint64_t base)
{
    return base + (uint64_t)(int32_t)cxp_reader_u32(reader);
}

/* Searches the sorted table of .eh_frame_hdr, which is at @header_addr, for the last FDE to start by @addr. */
static bool find_fde(const CxpBinary *binary, uint64_t header_addr, uint64_t addr, uint64_t *start, uint64_t *fde_addr)
{
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    CxpBytes header = cxp_binary_bytes_at(binary, header_addr);
    CxpReader reader = cxp_reader_at(header, 8);
    uint64_t low = 0, high = cxp_reader_u32(&reader);
    if (reader.failed || memcmp(header.data, usual, sizeof usual) != 0 || high > cxp_reader_left(&reader) / 8)
        return false;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        CxpReader row = cxp_reader_at(header, 12 + 8 * middle);
        uint64_t row_start = read_address(&row, header_addr);
        if (row_start > addr) {
            high = middle;
            continue;
        }
        *start = row_start;
        *fde_addr = read_address(&row, header_addr);
        low = middle + 1;
    }
    return low > 0;
}

bool cxp_unwind_info_extent(const CxpBinary *binary, uint64_t addr, CxpRange *extent)
{
    uint64_t start = 0, fde_addr = 0;
    const CxpSection *section = cxp_elf_file_section(cxp_binary_file(binary), ".eh_frame_hdr");
    GElf_Shdr header;
    if (!section || !gelf_getshdr(cxp_section_header(section), &header) ||
        !find_fde(binary, header.sh_addr, addr, &start, &fde_addr))
        return false;
    /* If the FDE's start reads as the table's, then its encoding is the usual one, and so is that of its size. */
    CxpReader fde = cxp_reader_at(cxp_binary_bytes_at(binary, fde_addr), 8);
    if (read_address(&fde, fde_addr + 8) != start)
        return false;
    CxpRange range = {start, start + cxp_reader_u32(&fde)};
    if (!cxp_range_holds(range, addr))
        return false;
    *extent = range;
    return true;
}

typedef struct Table {
    Dwarf_CFI *cfi; /* NULL if the program has none */
} Table;

static void *table_new(CxpProgram *program)
{
    Table *table = g_new(Table, 1);
    table->cfi = dwarf_getcfi_elf(cxp_elf_file_elf(cxp_binary_file(cxp_program_binary(program))));
    return table;
}

static void table_free(void *table)
{
    dwarf_cfi_end(((Table *)table)->cfi);
    g_free(table);
}

CxpFrameState cxp_unwind_info_frame_state(CxpProgram *program, const CxpArch *arch, uint64_t addr)
{
    const Table *table = cxp_program_attachment(program, table_new, table_free);
    g_autofree Dwarf_Frame *frame = NULL;
    Dwarf_Op *rule;
    size_t length;
    if (!table->cfi || dwarf_cfi_addrframe(table->cfi, addr, &frame) != 0 ||
        dwarf_frame_cfa(frame, &rule, &length) != 0 || length == 0)
        return CXP_FRAME_UNKNOWN;
    bool is_bare = length == 1 && rule->atom == DW_OP_bregx && rule->number == arch->stack_pointer &&
                   rule->number2 == arch->entry_cfa_offset;
    return is_bare ? CXP_FRAME_NONE : CXP_FRAME_UP;
}
