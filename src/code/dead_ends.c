#include "code/dead_ends.h"
#include <elf.h>

enum {
    REMEMBERED_STUBS = 64
};

typedef struct Imports {
    CxpBytes relocations, symbols, names;
} Imports;

static CxpBytes bytes_of(const CxpFlow *flow, const char *section)
{
    CxpBytes bytes = {0};
    return cxp_section_read(cxp_elf_file_section(cxp_binary_file(flow->binary), section), &bytes, NULL) ? bytes
                                                                                                        : (CxpBytes){0};
}

/* Linkers list the PLT's slots in order. Empty if @slot is not where that would put it. */
static CxpBytes name_of_slot(const Imports *imports, uint64_t slot)
{
    CxpReader first = cxp_reader_at(imports->relocations, 0);
    uint64_t number = (slot - cxp_reader_uint(&first, sizeof slot)) / sizeof slot;
    CxpReader relocation = cxp_reader_at(imports->relocations, MIN(number, UINT32_MAX) * sizeof(Elf64_Rela));
    bool is_there = cxp_reader_uint(&relocation, sizeof slot) == slot;
    uint64_t info = cxp_reader_uint(&relocation, sizeof info);
    CxpReader symbol = cxp_reader_at(imports->symbols, ELF64_R_SYM(info) * sizeof(Elf64_Sym));
    uint32_t offset = cxp_reader_u32(&symbol);
    return is_there && offset < imports->names.size
               ? (CxpBytes){imports->names.data + offset, imports->names.size - offset}
               : (CxpBytes){0};
}

static bool never_returns(CxpBytes name)
{
    static const char *const names[] = {
        "__cxa_throw", "__cxa_rethrow", "_Unwind_Resume", "_ZSt9terminatev", "__stack_chk_fail", "__assert_fail",
        "abort",       "exit",          "_exit"};
    const char *text = (const char *)name.data;
    if (!name.size || !memchr(text, 0, name.size))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_equal(text, names[i]))
            return true;
    return g_str_has_prefix(text, "_ZSt") && g_str_has_prefix(text + 4 + strspn(text + 4, G_CSET_DIGITS), "__throw_");
}

static bool leads_nowhere(const CxpFlow *flow, const Imports *imports, uint64_t stub)
{
    CxpInstruction first;
    if (cxp_binary_is_code(flow->binary, stub) ||
        !flow->arch->decode(cxp_binary_bytes_at(flow->binary, stub), stub, &first))
        return false;
    stub += first.is_inert ? first.length : 0;
    CxpMove jump = flow->arch->effects(cxp_binary_bytes_at(flow->binary, stub), stub).moves[0];
    return jump.kind == CXP_MOVE_LOAD && jump.base == CXP_NO_REGISTER &&
           never_returns(name_of_slot(imports, (uint64_t)jump.offset));
}

void cxp_dead_ends_find(const CxpFlow *flow, bool *is_dead_end)
{
    Imports imports = {bytes_of(flow, ".rela.plt"), bytes_of(flow, ".dynsym"), bytes_of(flow, ".dynstr")};
    struct {
        uint64_t stub;
        bool is_dead_end;
    } known[REMEMBERED_STUBS] = {0};
    for (uint32_t i = 0; i < flow->count; i++) {
        uint64_t target = flow->instructions[i].target, place = target / 16 % REMEMBERED_STUBS;
        if (flow->instructions[i].control != CXP_CONTROL_CALL || !target)
            continue;
        if (known[place].stub != target) {
            known[place].stub = target;
            known[place].is_dead_end = leads_nowhere(flow, &imports, target);
        }
        is_dead_end[i] = known[place].is_dead_end;
    }
}
