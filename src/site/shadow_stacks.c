#include "site/shadow_stacks.h"
#include "base/error.h"
#include "base/kernel.h"
#include "site/placement.h"
#include <elf.h>
#include <inttypes.h>

#define FEATURES "\nx86_Thread_features:"

static bool status_has(const char *process, const char *text)
{
    g_autofree char *path = g_build_filename("/proc", process, "status", NULL), *status = NULL;
    return g_file_get_contents(path, &status, NULL, NULL) && strstr(status, text);
}

static bool has_process_with_one(void)
{
    g_autoptr(GDir) processes = status_has("self", FEATURES) ? g_dir_open("/proc", 0, NULL) : NULL;
    for (const char *name; processes && (name = g_dir_read_name(processes));)
        if (g_ascii_isdigit(*name) && status_has(name, FEATURES "\tshstk"))
            return true;
    return false;
}

static void *find_use(CxpProgram *program)
{
    const char *tunables = g_getenv("GLIBC_TUNABLES");
    bool is_asked_for = tunables && (strstr(tunables, "=SHSTK") || strstr(tunables, ",SHSTK"));
    bool in_use =
        cxp_binary_machine(cxp_program_binary(program)) == EM_X86_64 && (is_asked_for || has_process_with_one());
    return g_memdup2(&in_use, sizeof in_use);
}

static bool are_in_use(CxpProgram *program)
{
    return *(const bool *)cxp_program_attachment(program, find_use, g_free);
}

bool cxp_shadow_stacks_forbid_calls(CxpProgram *program)
{
    return !cxp_kernel_running().shadows_calls && are_in_use(program);
}

bool cxp_shadow_stacks_check(CxpProgram *program, bool is_on_call, bool is_uretprobe, GError **error)
{
    bool swap_kills = is_uretprobe && !cxp_kernel_running().shadows_returns && are_in_use(program);
    return !(swap_kills || (is_on_call && cxp_shadow_stacks_forbid_calls(program))) ||
           cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                    "shadow stacks are in use, and before Linux %s kills a process that has one",
                    swap_kills ? "6.11 the kernel's return probe" : "7.2 a probe on a call");
}

static bool move_off_call(CxpFindings *findings, CxpSite site)
{
    g_autoptr(CxpFlow) flow = cxp_findings_decode_host(findings, site.instance);
    for (CxpInstruction *each = flow->instructions; each < flow->instructions + flow->count; each++)
        if (each->control == CXP_CONTROL_CALL)
            each->probing = CXP_PROBING_UNSAFE;
    uint32_t index = cxp_flow_at(flow, site.addr);
    return index != CXP_NO_INSTRUCTION && cxp_place(findings, flow, index, site);
}

bool cxp_shadow_stacks_protect(CxpFindings *findings, GError **error)
{
    for (guint i = findings->sites->len; i-- > 0;) {
        const CxpSite *found = &g_array_index(findings->sites, CxpSite, i);
        g_autoptr(GError) danger = NULL;
        if (!found->is_on_call && found->kind != CXP_SITE_URETPROBE)
            continue;
        if (cxp_shadow_stacks_check(findings->program, found->is_on_call, found->kind == CXP_SITE_URETPROBE, &danger))
            continue;
        CxpSite site = *found;
        if (!site.instance || site.kind == CXP_SITE_OFFSET)
            return cxp_fail(error, danger->code, "Cannot probe 0x%" PRIx64 ": %s.", site.file_offset, danger->message);
        g_array_remove_index_fast(findings->sites, i);
        CxpMiss miss = {site.instance, site.addr, .is_tolerable = site.instance->kind == CXP_INSTANCE_INLINED};
        if (site.kind == CXP_SITE_URETPROBE || !move_off_call(findings, site))
            cxp_findings_miss(findings, miss, "%s", danger->message);
    }
    return true;
}
