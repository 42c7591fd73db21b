#include "site/semaphore.h"
#include "code/unwind_info.h"

enum {
    PAGE_BYTES = 4096,
    MAX_TEST_INSTRUCTIONS = 8,
    MAX_GUARDED_INSTRUCTIONS = 256,
};

static bool maps_page_of(const GElf_Phdr *segment, uint64_t file_offset)
{
    return segment->p_filesz && segment->p_offset / PAGE_BYTES <= file_offset / PAGE_BYTES &&
           file_offset / PAGE_BYTES <= (segment->p_offset + segment->p_filesz - 1) / PAGE_BYTES;
}

CxpSemaphoreKind cxp_semaphore_kind(const CxpBinary *binary, uint64_t addr, uint64_t *file_offset)
{
    const GArray *segments = cxp_binary_layout(binary)->segments;
    const GElf_Phdr *all = (const GElf_Phdr *)segments->data, *own = all;
    while (own < all + segments->len && addr - own->p_vaddr >= own->p_memsz)
        own++;
    if (addr % 2 || own == all + segments->len || !(own->p_flags & PF_W))
        return CXP_SEMAPHORE_INVALID;
    uint64_t offset = 0;
    if (!cxp_binary_offset_of(binary, addr, &offset))
        return CXP_SEMAPHORE_ZERO_FILLED;
    for (const GElf_Phdr *earlier = all; earlier < own; earlier++)
        if ((earlier->p_flags & PF_W) && maps_page_of(earlier, offset))
            return CXP_SEMAPHORE_SHADOWED;
    *file_offset = offset;
    return CXP_SEMAPHORE_RAISABLE;
}

typedef struct Scan {
    const CxpBinary *binary;
    const CxpArch *arch;
    uint64_t addr;
    bool is_fixed; /* the program is not position-independent */
    GArray *found;
} Scan;

/* An operand at @place is relative to @end, which is 0 for an absolute one. Outside of unwind info, only the C
 * runtime's start-up code takes addresses: that of the end of .data, which is where .probes starts. */
static bool is_operand(const Scan *scan, uint64_t place, uint64_t end, bool takes_address)
{
    CxpRange extent;
    if (!cxp_unwind_info_extent(scan->binary, place, &extent))
        return !takes_address;
    g_autoptr(CxpFlow) flow = cxp_flow_of_range(scan->binary, scan->arch, extent);
    uint32_t index = cxp_flow_holding(flow, place);
    return !end || index == CXP_NO_INSTRUCTION ||
           flow->instructions[index].addr + flow->instructions[index].length == end;
}

/* An x86-64 operand is relative to the end of its instruction, which may have a constant after it. */
static void find_in_code(const Scan *scan, CxpBytes code, uint64_t start)
{
    enum {
        LEA = 0x8d,
        MODRM_MASK = 0xc7,
        MODRM_RELATIVE = 0x05
    };
    for (size_t at = 2; at + sizeof(int32_t) <= code.size; at++) {
        int32_t number;
        memcpy(&number, code.data + at, sizeof number);
        uint64_t place = start + at, end = scan->addr - (uint64_t)number;
        bool is_relative =
            end - (place + sizeof number) <= sizeof(int32_t) && (code.data[at - 1] & MODRM_MASK) == MODRM_RELATIVE;
        if ((is_relative || (scan->is_fixed && !end)) && is_operand(scan, place, end, !end || code.data[at - 2] == LEA))
            g_array_append_val(scan->found, place);
    }
}

static void find_in_data(const Scan *scan, CxpBytes data, uint64_t start)
{
    CxpReader reader = cxp_reader_at(data, 0);
    for (uint64_t place = start; cxp_reader_left(&reader) >= sizeof place; place += sizeof place)
        if (cxp_reader_uint(&reader, sizeof place) == scan->addr)
            g_array_append_val(scan->found, place);
}

GArray *cxp_semaphore_references(const CxpBinary *binary, const CxpArch *arch, uint64_t addr)
{
    Elf *elf = cxp_elf_file_elf(cxp_binary_file(binary));
    GElf_Ehdr file;
    if (!gelf_getehdr(elf, &file) || file.e_machine != EM_X86_64)
        return NULL;
    Scan scan = {binary, arch, addr, file.e_type == ET_EXEC, g_array_new(false, false, sizeof(uint64_t))};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        CxpBytes bytes = cxp_binary_bytes_at(binary, header.sh_addr);
        bytes.size = header.sh_flags & SHF_ALLOC && header.sh_type != SHT_NOBITS ? MIN(bytes.size, header.sh_size) : 0;
        (header.sh_flags & SHF_EXECINSTR ? find_in_code : find_in_data)(&scan, bytes, header.sh_addr);
    }
    return scan.found;
}

static bool holds_reference(const CxpInstruction *instruction, const GArray *references)
{
    for (guint i = 0; i < references->len; i++)
        if (g_array_index(references, uint64_t, i) - instruction->addr < instruction->length)
            return true;
    return false;
}

/* Whether the flags at @branch come from what @load reads, and from nothing else. */
static bool tests_only(const CxpFlow *flow, uint32_t load, uint32_t branch)
{
    uint64_t registers = 0;
    bool flags = false;
    for (uint32_t at = load; at < branch; at++) {
        CxpEffects effects = cxp_flow_effects(flow, at);
        bool derives = at == load ? effects.changes_flags || effects.moves[0].kind == CXP_MOVE_LOAD
                                  : effects.only_computes && (effects.reads_flags ? flags : effects.read_registers);
        derives &= !(effects.read_registers & ~registers) && !effects.changes_memory;
        registers = derives ? registers | effects.changed_registers : registers & ~effects.changed_registers;
        flags = effects.changes_flags ? derives : flags;
    }
    return flags;
}

static bool tests_semaphore(CxpFlow *flow, uint32_t branch, const GArray *references)
{
    for (uint32_t at = branch; branch - at < MAX_TEST_INSTRUCTIONS && at > 0; at--) {
        CxpNeighbours before = cxp_flow_neighbours(flow, at, CXP_BACKWARD);
        if (before.count != 1 || before.indexes[0] != at - 1 || flow->instructions[at - 1].control != CXP_CONTROL_NEXT)
            return false;
        if (holds_reference(&flow->instructions[at - 1], references))
            return tests_only(flow, at - 1, branch);
    }
    return false;
}

static bool only_moves(const CxpFlow *flow, uint32_t index)
{
    CxpMoveKind kind = cxp_flow_effects(flow, index).moves[0].kind;
    return flow->instructions[index].control == CXP_CONTROL_JUMP || (kind != CXP_MOVE_NONE && kind != CXP_MOVE_SUM);
}

bool cxp_semaphore_find_guards(CxpFlow *flow, uint32_t marker, const GArray *references, GArray *guards)
{
    CxpGuard open[MAX_GUARDED_INSTRUCTIONS] = {{.first = marker, .only_moves = true}};
    for (size_t done = 0, count = 1; done < count; done++) {
        CxpGuard way = open[done];
        CxpNeighbours before = cxp_flow_neighbours(flow, way.first, CXP_BACKWARD);
        if (cxp_flow_is_root(flow, way.first) || count + before.count > G_N_ELEMENTS(open))
            return false;
        for (uint32_t i = 0; i < before.count; i++) {
            way.branch = before.indexes[i];
            const CxpInstruction *instruction = &flow->instructions[way.branch];
            if (instruction->control != CXP_CONTROL_BRANCH && instruction->control != CXP_CONTROL_INDIRECT)
                open[count++] =
                    (CxpGuard){.first = way.branch, .only_moves = way.only_moves && only_moves(flow, way.branch)};
            else if (instruction->condition != CXP_NO_CONDITION && instruction->probing != CXP_PROBING_UNSAFE &&
                     tests_semaphore(flow, way.branch, references))
                g_array_append_val(guards, way);
            else
                return false;
        }
    }
    return true;
}

static bool is_unguarded(void *data, uint32_t index)
{
    const GArray *guards = data;
    for (guint i = 0; i < guards->len; i++)
        if (g_array_index(guards, CxpGuard, i).first == index)
            return false;
    return true;
}

bool cxp_guards_are_independent(CxpFlow *flow, const GArray *guards)
{
    const CxpGuard *all = (const CxpGuard *)guards->data;
    CxpNeighbours roots = cxp_flow_roots(flow);
    cxp_flow_walk_from(flow, roots.indexes, roots.count, is_unguarded, (void *)guards);
    for (guint i = 0; i < guards->len; i++) {
        if (!cxp_flow_was_reached(flow, all[i].branch))
            return false;
        for (guint k = 0; k < i; k++)
            if (all[k].branch == all[i].branch)
                return false;
    }
    return true;
}
