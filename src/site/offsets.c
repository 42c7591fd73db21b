#include "site/offsets.h"
#include "base/error.h"
#include "code/unwind_info.h"
#include "site/shadow_stacks.h"
#include <inttypes.h>

/* Why no probe can go at @addr, or NULL. @origin is the address that the user counts from. */
static char *objection(const CxpFlow *flow, uint64_t addr, uint64_t origin)
{
    uint32_t index = cxp_flow_holding(flow, addr);
    if (index == CXP_NO_INSTRUCTION)
        return g_strdup(flow->is_whole
                            ? "that is past the end of the function"
                            : "the code before it cannot be decoded, so no instruction is known to start there");
    const CxpInstruction *instruction = &flow->instructions[index];
    if (instruction->addr != addr)
        return g_strdup_printf("that is inside the instruction of %u bytes at offset 0x%" PRIx64
                               ", which a probe there would corrupt",
                               instruction->length, instruction->addr - origin);
    if (instruction->probing == CXP_PROBING_UNSAFE)
        return g_strdup_printf("that is %s, which cannot be probed. The next instruction is at offset 0x%" PRIx64,
                               cxp_flow_hazard(flow, index), addr + instruction->length - origin);
    return NULL;
}

static void add_site(CxpFindings *findings, const CxpFlow *flow, const CxpInstance *instance, uint64_t addr)
{
    CxpSite site = cxp_site_meant(CXP_SITE_OFFSET, instance, addr);
    site.at_entry = instance && instance->kind != CXP_INSTANCE_INLINED && instance->entry == addr;
    cxp_findings_add(findings, flow, cxp_flow_at(flow, addr), site);
}

void cxp_offsets_find_in_functions(CxpFindings *findings, const GPtrArray *instances, uint64_t offset)
{
    g_autoptr(CxpFlow) flow = NULL;
    const CxpInstance *decoded = NULL;
    for (guint i = 0; i < instances->len; i++) {
        const CxpInstance *instance = instances->pdata[i];
        bool is_inlined = instance->kind == CXP_INSTANCE_INLINED;
        CxpMiss miss = {instance, instance->entry + offset, .code = CXXPROBE_ERROR_INVALID, .is_tolerable = is_inlined};
        if (is_inlined && offset) {
            cxp_findings_miss(findings, miss, "it is inlined into %s, where an offset from its start has no meaning",
                              instance->host->name);
            continue;
        }
        if (!decoded || decoded->host_entry != instance->host_entry) {
            cxp_flow_free(flow);
            flow = cxp_findings_decode_host(findings, instance);
            decoded = instance;
        }
        /* An offset that wraps around must not come back into the function. */
        uint64_t addr = miss.addr < offset ? UINT64_MAX : miss.addr;
        g_autofree char *reason = objection(flow, addr, instance->entry);
        if (reason)
            cxp_findings_miss(findings, miss, "%s", reason);
        else
            add_site(findings, flow, instance, addr);
    }
}

static CxpFlow *decode_around(const CxpFindings *findings, const CxpInstance *instance, uint64_t addr)
{
    if (instance && instance->host_ranges->len)
        return cxp_findings_decode_host(findings, instance);
    CxpInstance unnamed = {.host_entry = instance ? instance->host_entry : 0};
    CxpRange extent;
    if (cxp_unwind_info_extent(findings->binary, addr, &extent))
        unnamed.host_entry = extent.start;
    return unnamed.host_entry ? cxp_findings_decode_host(findings, &unnamed) : NULL;
}

static bool find_address(const CxpBinary *binary, uint64_t file_offset, uint64_t *addr, GError **error)
{
    return (cxp_binary_address_of(binary, file_offset, addr) && cxp_binary_is_code(binary, *addr)) ||
           cxp_fail(error, CXXPROBE_ERROR_INVALID,
                    "0x%" PRIx64 " is not in the code of a function. It must be an offset in the file, not an address",
                    file_offset);
}

/* @flow may be NULL. */
static bool check_instruction(const CxpFlow *flow, uint64_t addr, uint64_t file_offset, GError **error)
{
    g_autofree char *reason = flow ? objection(flow, addr, addr - file_offset)
                                   : g_strdup("no symbol or unwind table tells where its function starts, so no "
                                              "instruction is known to start there");
    return !reason || cxp_fail(error, CXXPROBE_ERROR_INVALID, "cannot probe 0x%" PRIx64 ": %s", file_offset, reason);
}

bool cxp_offsets_find_in_file(CxpFindings *findings, uint64_t file_offset, GError **error)
{
    uint64_t addr = 0;
    const CxpInstance *instance;
    if (!find_address(findings->binary, file_offset, &addr, error) ||
        !cxp_findings_instance_at(findings, addr, true, &instance, error))
        return false;
    g_autoptr(CxpFlow) flow = decode_around(findings, instance, addr);
    if (!check_instruction(flow, addr, file_offset, error))
        return false;
    add_site(findings, flow, instance, addr);
    return true;
}

/* The kernel's return probe overwrites the top of the stack, so nothing may have been pushed yet. */
static bool is_at_entry(const CxpFlow *flow, uint64_t addr)
{
    for (uint32_t i = flow->entry; i < flow->count; i++) {
        if (flow->instructions[i].addr == addr)
            return true;
        CxpEffects effects = cxp_flow_effects(flow, i);
        if (flow->instructions[i].control != CXP_CONTROL_NEXT ||
            (effects.changed_registers & CXP_REGISTER_BIT(flow->arch->stack_pointer)))
            return false;
    }
    return false;
}

bool cxp_offsets_check(CxpFindings *findings, uint64_t file_offset, bool is_entry, uint64_t *addr, GError **error)
{
    if (!find_address(findings->binary, file_offset, addr, error))
        return false;
    g_autoptr(CxpFlow) flow = decode_around(findings, NULL, *addr);
    if (!flow) {
        const CxpInstance *instance;
        if (!cxp_findings_instance_at(findings, *addr, false, &instance, error))
            return false;
        flow = decode_around(findings, instance, *addr);
    }
    if (!check_instruction(flow, *addr, file_offset, error))
        return false;
    bool is_on_call = flow->instructions[cxp_flow_at(flow, *addr)].control == CXP_CONTROL_CALL;
    if (!cxp_shadow_stacks_check(findings->program, is_on_call, is_entry, error))
        return false;
    if (!is_entry || (is_at_entry(flow, *addr) &&
                      cxp_unwind_info_frame_state(findings->program, findings->arch, *addr) != CXP_FRAME_UP))
        return true;
    return cxp_fail(error, CXXPROBE_ERROR_INVALID,
                    "no function starts at 0x%" PRIx64 ", so the kernel's return probe would corrupt the stack",
                    file_offset);
}
