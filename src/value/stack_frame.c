#include "value/stack_frame.h"
#include <dwarf.h>

/* The rows of call frame information that are read to find the end of a prologue. */
#define MAX_ROWS 256
/* Those that it takes to push every register. */
#define MAX_SAVING_ROWS 16

static CxpFormula *register_plus(uint64_t number, uint64_t offset)
{
    return cxp_formula_offset(cxp_formula_new(CXP_OP_REGISTER, number), offset);
}

/* A function that realigns its stack keeps the CFA in memory. */
static CxpFormula *cfa_of(Dwarf_Frame *frame)
{
    Dwarf_Op *rule = NULL;
    size_t length = 0;
    if (!frame || dwarf_frame_cfa(frame, &rule, &length) != 0 || length == 0)
        return NULL;
    if (length == 1 && rule->atom == DW_OP_bregx)
        return register_plus(rule->number, rule->number2);
    if (length == 2 && rule->atom >= DW_OP_breg0 && rule->atom <= DW_OP_breg31 && rule[1].atom == DW_OP_deref)
        return cxp_formula_load(register_plus(rule->atom - DW_OP_breg0, rule->number), sizeof(uint64_t));
    return NULL;
}

bool cxp_stack_frame_row(const CxpScene *scene, uint64_t addr, CxpFrameRow *row)
{
    g_autofree Dwarf_Frame *frame = cxp_dwarf_frame_at(scene->dwarf, addr);
    g_autoptr(CxpFormula) cfa = cfa_of(frame);
    uint64_t number = 0;
    *row = (CxpFrameRow){.range.start = addr};
    if (!cfa || !cxp_formula_as_register(cfa, &number, &row->depth) || number >= scene->arch->register_count)
        return false;
    row->base_register = (uint8_t)number;
    return dwarf_frame_info(frame, NULL, &row->range.end, NULL) >= 0;
}

CxpFormula *cxp_stack_frame_address(const CxpScene *scene)
{
    const CxpSite *site = scene->site;
    const CxpArch *arch = scene->arch;
    if (site->kind == CXP_SITE_URETPROBE)
        return register_plus(arch->stack_pointer, 0);
    if (site->kind == CXP_SITE_RETURN || site->kind == CXP_SITE_TAIL_CALL || site->at_entry)
        return register_plus(arch->stack_pointer, arch->entry_cfa_offset);
    g_autofree Dwarf_Frame *frame = cxp_dwarf_frame_at(scene->dwarf, site->meant_addr);
    return cfa_of(frame);
}

static bool saves(Dwarf_Frame *frame, int number)
{
    Dwarf_Op storage[3], *rule = NULL;
    size_t length = 0;
    return dwarf_frame_register(frame, number, storage, &rule, &length) == 0 && length;
}

static bool saves_registers(const CxpArch *arch, Dwarf_Frame *frame)
{
    for (int number = 0; number < arch->register_count; number++)
        if (number != arch->stack_pointer && saves(frame, number))
            return true;
    return false;
}

bool cxp_stack_frame_saves_arguments(const CxpScene *scene)
{
    const CxpInstance *instance = scene->site->instance;
    Dwarf_Addr addr = instance->host_entry;
    for (unsigned rows = 0; rows < MAX_SAVING_ROWS && cxp_ranges_hold(instance->host_ranges, addr); rows++) {
        g_autofree Dwarf_Frame *frame = cxp_dwarf_frame_at(scene->dwarf, addr);
        if (!frame || dwarf_frame_info(frame, NULL, &addr, NULL) < 0)
            return false;
        if (saves(frame, scene->arch->arguments[0]) || saves(frame, scene->arch->arguments[1]))
            return true;
    }
    return false;
}

/* On x86-64 the stack also grows for the arguments of a call, so the deepest row is not the prologue's last. That is
 * where LLVM says which registers it has saved, or with none of those, the first row in which the stack has grown. */
bool cxp_stack_frame_depth(const CxpScene *scene, uint64_t base_register, int64_t *depth)
{
    const CxpArch *arch = scene->arch;
    const CxpInstance *instance = scene->site->instance;
    bool pushes_arguments = arch->link_register == CXP_NO_REGISTER, has_grown = false;
    Dwarf_Addr addr = instance->host_entry;
    *depth = arch->entry_cfa_offset;
    for (unsigned rows = 0; rows < MAX_ROWS && cxp_ranges_hold(instance->host_ranges, addr); rows++) {
        g_autofree Dwarf_Frame *frame = cxp_dwarf_frame_at(scene->dwarf, addr);
        g_autoptr(CxpFormula) cfa = cfa_of(frame);
        uint64_t number = 0;
        int64_t offset = 0;
        if (!cfa || !cxp_formula_as_register(cfa, &number, &offset) || dwarf_frame_info(frame, NULL, &addr, NULL) < 0)
            return false;
        if (number != arch->stack_pointer) {
            *depth = offset;
            return number == base_register;
        }
        if (base_register != arch->stack_pointer)
            continue;
        if (pushes_arguments && saves_registers(arch, frame)) {
            *depth = offset;
            /* With a frame pointer, the rows do not tell how far the stack pointer goes on. */
            g_autofree Dwarf_Frame *next = cxp_dwarf_frame_at(scene->dwarf, addr);
            g_autoptr(CxpFormula) later = cxp_ranges_hold(instance->host_ranges, addr) ? cfa_of(next) : NULL;
            return !later || cxp_formula_step(later, 0).number == arch->stack_pointer;
        }
        if (offset > *depth && !(pushes_arguments && has_grown)) {
            *depth = offset;
            has_grown = true;
        }
    }
    return base_register == arch->stack_pointer;
}
