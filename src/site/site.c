#include "site/site.h"
#include "base/error.h"
#include "name/glob.h"
#include "site/entry.h"
#include "site/exits.h"
#include "site/line_sites.h"
#include "site/offsets.h"
#include "site/self_calls.h"
#include "site/shadow_stacks.h"
#include "site/usdt.h"
#include "site/verdict.h"
#include <inttypes.h>

static bool asks_for_result(const CxpSpec *spec)
{
    for (size_t i = 0; i < spec->argument_count; i++)
        if (strstr(spec->arguments[i], "$retval"))
            return true;
    return false;
}

static bool is_glob(const CxpSpec *spec)
{
    if (spec->kind == CXP_POINT_MARKER)
        return cxp_glob_is_wild(spec->marker) || (spec->provider && cxp_glob_is_wild(spec->provider));
    return spec->function && cxp_pattern_is_glob(spec->function);
}

static bool find_in_functions(CxpFindings *findings, const CxpSpec *spec, GError **error)
{
    const CxpMatches *matches = cxp_findings_match(findings, spec->function, spec->source, error);
    if (!matches)
        return false;
    switch (spec->kind) {
    case CXP_POINT_ENTRY:
        return cxp_entries_find(findings, matches->instances, error) && cxp_self_calls_mark(findings, error);
    case CXP_POINT_RETURN:
        cxp_exits_find(findings, matches, asks_for_result(spec));
        return cxp_self_calls_mark(findings, error);
    case CXP_POINT_OFFSET:
        cxp_offsets_find_in_functions(findings, matches->instances, spec->offset);
        return true;
    default:
        return cxp_line_sites_find(findings, spec, matches, error);
    }
}

static bool find(CxpFindings *findings, const CxpSpec *spec, GError **error)
{
    if (spec->kind == CXP_POINT_MARKER)
        return cxp_usdt_find(findings, spec, error);
    if (spec->kind == CXP_POINT_FILE_OFFSET)
        return cxp_offsets_find_in_file(findings, spec->offset, error);
    return spec->function ? find_in_functions(findings, spec, error) : cxp_line_sites_find(findings, spec, NULL, error);
}

static CxpSites *take_sites(CxpFindings *findings)
{
    CxpSites *self = g_new(CxpSites, 1);
    self->sites = g_steal_pointer(&findings->sites);
    self->source_dir = g_strdup(findings->options->source_dir);
    self->owned = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_ptr_array_add(self->owned, g_steal_pointer(&findings->matches));
    g_ptr_array_add(self->owned, g_steal_pointer(&findings->instances));
    return self;
}

CxpSites *cxp_sites_find(CxpProgram *program, const CxpSpec *spec, const CxpSiteOptions *options, GError **error)
{
    g_auto(CxpFindings) findings = {0};
    if (!cxp_findings_init(&findings, program, options, error) || !find(&findings, spec, error) ||
        !cxp_shadow_stacks_protect(&findings, error) || !cxp_verdict(&findings, spec->point, is_glob(spec), error))
        return NULL;
    return take_sites(&findings);
}

CxpSites *cxp_sites_find_exits(CxpProgram *program, uint64_t addr, const CxpSiteOptions *options, GError **error)
{
    g_auto(CxpFindings) findings = {0};
    const CxpInstance *instance = NULL;
    if (!cxp_findings_init(&findings, program, options, error) ||
        (cxp_binary_is_code(findings.binary, addr) &&
         !cxp_findings_instance_at(&findings, addr, false, &instance, error)))
        return NULL;
    if (!instance || instance->entry != addr) {
        cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "no function is known to start at 0x%" PRIx64, addr);
        return NULL;
    }
    g_autoptr(GPtrArray) instances = g_ptr_array_new();
    g_ptr_array_add(instances, (void *)instance);
    cxp_exits_find(&findings, &(CxpMatches){.instances = instances}, false);
    return cxp_shadow_stacks_protect(&findings, error) && cxp_verdict(&findings, instance->function->name, false, error)
               ? take_sites(&findings)
               : NULL;
}

bool cxp_site_check(CxpProgram *program, uint64_t file_offset, uint64_t semaphore_offset, bool is_uretprobe,
                    GError **error)
{
    const CxpSiteOptions options = {0};
    g_auto(CxpFindings) findings = {0};
    uint64_t addr = 0;
    return cxp_findings_init(&findings, program, &options, error) &&
           cxp_offsets_check(&findings, file_offset, is_uretprobe, &addr, error) &&
           (!semaphore_offset || cxp_usdt_check_semaphore(findings.binary, addr, semaphore_offset, error));
}

void cxp_sites_free(CxpSites *self)
{
    if (!self)
        return;
    g_array_unref(self->sites);
    g_ptr_array_unref(self->owned);
    g_free(self->source_dir);
    g_free(self);
}
