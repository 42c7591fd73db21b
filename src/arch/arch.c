#include "arch/arch.h"
#include "arch/machines.h"
#include "base/error.h"
#include <elfutils/libdwelf.h>

const CxpArch *cxp_arch_for(unsigned machine, GError **error)
{
    if (machine == EM_X86_64)
        return &cxp_arch_x86_64;
    if (machine == EM_AARCH64)
        return &cxp_arch_aarch64;
    const char *name = machine == EM_NONE ? NULL : dwelf_elf_e_machine_string((int)machine);
    cxp_error_set(error, CXXPROBE_ERROR_UNSUPPORTED,
                  "the program is for %s, and only x86-64 and aarch64 code can be probed",
                  name ? name : "another architecture or ABI");
    return NULL;
}

bool cxp_arch_parse_register(const CxpArch *self, const char *name, uint8_t *number, uint8_t *size)
{
    return self->machine == EM_X86_64 ? cxp_x86_64_parse_register(name, number, size)
                                      : cxp_aarch64_parse_register(name, number, size);
}

GArray *cxp_arch_loaded_addresses(const CxpArch *self, CxpBytes code, uint64_t addr)
{
    GArray *addresses = g_array_new(false, false, sizeof(uint64_t));
    uint64_t values[64], known = 0;
    CxpInstruction instruction;
    while (self->decode(code, addr, &instruction)) {
        CxpEffects effects = self->effects(code, addr);
        const CxpMove *move = &effects.moves[0];
        bool adds = move->kind == CXP_MOVE_COPY && (known & CXP_REGISTER_BIT(move->base));
        known &= ~effects.changed_registers;
        if (adds || move->kind == CXP_MOVE_CONSTANT) {
            values[move->reg] = (adds ? values[move->base] : 0) + (uint64_t)move->offset;
            known |= CXP_REGISTER_BIT(move->reg);
            g_array_append_val(addresses, values[move->reg]);
        }
        code = (CxpBytes){code.data + instruction.length, code.size - instruction.length};
        addr += instruction.length;
    }
    return addresses;
}
