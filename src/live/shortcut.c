#include "live/shortcut.h"
#include "base/note.h"
#include "site/shadow_stacks.h"
#include <inttypes.h>

#define MAX_PASSED 8
/* In a set of registers: the pc, the flags, and whatever else is no general register. */
#define OTHER_REGISTERS CXP_REGISTER_BIT(63)

/* A global's address is found from the pc. */
static uint64_t registers_in(const CxpFormula *formula)
{
    return !formula ? 0 : cxp_formula_uses(formula, CXP_OP_ADDRESS) ? OTHER_REGISTERS : cxp_formula_registers(formula);
}

static uint64_t registers_read_by(const CxpPoint *point)
{
    uint64_t registers = 0;
    for (guint i = 0; i < point->reads->len; i++) {
        const CxpRead *read = &g_array_index(point->reads, CxpRead, i);
        registers |= registers_in(read->formula) | registers_in(read->length);
    }
    return registers;
}

/* The emulated instruction after the point's; 0 if there is none within reach. An instruction that can fault is not
 * passed: the call that crashes the program is the one to see. */
static uint64_t find_emulated(const CxpPoint *point, GHashTable *taken)
{
    const CxpArch *arch = cxp_host_arch();
    const CxpBinary *binary = cxp_program_binary(point->program);
    uint64_t needed = registers_read_by(point), addr = point->site->addr;
    CxpInstruction instruction;
    for (unsigned passed = 0; passed <= MAX_PASSED && !(needed & OTHER_REGISTERS); passed++) {
        CxpBytes code = cxp_binary_bytes_at(binary, addr);
        if (!arch->decode(code, addr, &instruction) || (passed && g_hash_table_contains(taken, code.data)))
            return 0;
        if (instruction.probing == CXP_PROBING_EMULATED)
            return instruction.control == CXP_CONTROL_CALL && cxp_shadow_stacks_forbid_calls(point->program) ? 0 : addr;
        CxpEffects effects = arch->effects(code, addr);
        if (!instruction.is_inert && (!effects.only_computes || effects.changed_registers & needed))
            return 0;
        addr += instruction.length;
    }
    return 0;
}

static bool is_only_way_to(const CxpPoint *point, uint64_t addr)
{
    const CxpInstance *instance = point->site->instance;
    g_autoptr(CxpFlow) flow =
        cxp_flow_new(cxp_program_binary(point->program), cxp_host_arch(), instance->host_ranges, instance->host_entry);
    uint32_t first = cxp_flow_at(flow, point->site->addr), last = cxp_flow_at(flow, addr);
    if (!flow->is_whole || first == CXP_NO_INSTRUCTION || last == CXP_NO_INSTRUCTION)
        return false;
    for (uint32_t i = first + 1; i <= last; i++)
        if (cxp_flow_neighbours(flow, i, CXP_BACKWARD).count != 1)
            return false;
    return true;
}

void cxp_points_take_shortcuts(GArray *points)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    CxpPoint *first = (CxpPoint *)points->data, *end = first + points->len;
    for (const CxpPoint *point = first; point < end; point++)
        g_hash_table_add(taken,
                         (void *)cxp_binary_bytes_at(cxp_program_binary(point->program), point->site->addr).data);
    for (CxpPoint *point = first; point < end; point++) {
        const CxpSite *site = point->site;
        if (point->is_emulated || point->on_return || site->kind != CXP_SITE_ENTRY || !site->at_entry)
            continue;
        uint64_t addr = find_emulated(point, taken);
        if (addr && is_only_way_to(point, addr)) {
            cxp_note(cxp_program_listener(point->program), CXXPROBE_NOTE_TRACE,
                     "Probing %s+%" PRIu64 ", where a hit is cheaper.", site->instance->function->name,
                     addr - site->instance->entry);
            point->file_offset += addr - site->addr;
            point->is_emulated = true;
        }
    }
}
