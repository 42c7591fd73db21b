#include "site/findings.h"
#include "base/error.h"
#include "code/unwind_info.h"
#include "dwarf/die.h"
#include "program/explain.h"
#include "program/frames.h"
#include <dwarf.h>

static void clear_miss(void *miss)
{
    g_free(((CxpMiss *)miss)->reason);
}

bool cxp_findings_init(CxpFindings *self, CxpProgram *program, const CxpSiteOptions *options, GError **error)
{
    const CxpBinary *binary = cxp_program_binary(program);
    *self = (CxpFindings){
        .program = program,
        .binary = binary,
        .arch = cxp_arch_for(cxp_binary_machine(binary), error),
        .options = options,
        .sites = g_array_new(false, false, sizeof(CxpSite)),
        .misses = g_array_new(false, false, sizeof(CxpMiss)),
        .matches = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_matches_free),
        .instances = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_instance_free),
        .declared = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    g_array_set_clear_func(self->misses, clear_miss);
    return self->arch;
}

void cxp_findings_clear(CxpFindings *self)
{
    g_clear_pointer(&self->sites, g_array_unref);
    g_clear_pointer(&self->misses, g_array_unref);
    g_clear_pointer(&self->matches, g_ptr_array_unref);
    g_clear_pointer(&self->instances, g_ptr_array_unref);
    g_clear_pointer(&self->declared, g_hash_table_unref);
}

void cxp_findings_merge(CxpFindings *self, CxpFindings *other)
{
    gsize count;
    g_autofree void *sites = g_array_steal(other->sites, &count);
    g_array_append_vals(self->sites, sites, (guint)count);
    g_autofree void *misses = g_array_steal(other->misses, &count);
    g_array_append_vals(self->misses, misses, (guint)count);
    g_ptr_array_extend_and_steal(self->instances, g_steal_pointer(&other->instances));
}

const CxpMatches *cxp_findings_match(CxpFindings *self, const CxpPattern *pattern, const char *source, GError **error)
{
    CxpQuery query = {.pattern = pattern, .source = source, .no_inlines = self->options->no_inlines};
    if (!self->options->is_terse && !cxp_explain_prepare(self->program, pattern, error))
        return NULL;
    CxpMatches *matches = cxp_find(self->program, &query, error);
    if (!matches)
        return NULL;
    g_ptr_array_add(self->matches, matches);
    if (!matches->instances->len && self->options->is_terse) {
        cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "Probe point '%s' not found.", cxp_pattern_text(pattern));
        return NULL;
    }
    return matches->instances->len || cxp_explain_no_match(self->program, &query, matches, error) ? matches : NULL;
}

CxpSite cxp_site_meant(CxpSiteKind kind, const CxpInstance *instance, uint64_t addr)
{
    return (CxpSite){
        .kind = kind,
        .instance = instance,
        .position = instance ? instance->function->declared : (CxpPosition){0},
        .meant_addr = addr,
        .view = CXP_NO_VIEW,
        .condition = CXP_NO_CONDITION,
    };
}

void cxp_site_put(CxpSite *site, const CxpFlow *flow, uint32_t index)
{
    site->addr = flow->instructions[index].addr;
    site->is_emulated = flow->instructions[index].probing == CXP_PROBING_EMULATED;
    site->is_on_call = flow->instructions[index].control == CXP_CONTROL_CALL;
    /* It was decoded from the file's bytes, so it has an offset. */
    cxp_binary_offset_of(flow->binary, site->addr, &site->file_offset);
}

void cxp_findings_add(CxpFindings *self, const CxpFlow *flow, uint32_t index, CxpSite site)
{
    cxp_site_put(&site, flow, index);
    g_array_append_val(self->sites, site);
}

void cxp_findings_miss(CxpFindings *self, CxpMiss miss, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    miss.reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!miss.code)
        miss.code = CXXPROBE_ERROR_UNSUPPORTED;
    g_array_append_val(self->misses, miss);
}

CxpFlow *cxp_findings_decode_host(const CxpFindings *self, const CxpInstance *instance)
{
    if (instance->host_ranges && instance->host_ranges->len)
        return cxp_flow_new(self->binary, self->arch, instance->host_ranges, instance->host_entry);

    /* A symbol without a size. If nothing else tells where it ends, its first instruction is all that is certain. */
    CxpRange range = {instance->host_entry, instance->host_entry};
    CxpInstruction first;
    bool is_bounded = cxp_unwind_info_extent(self->binary, instance->host_entry, &range);
    if (!is_bounded && self->arch->decode(cxp_binary_bytes_at(self->binary, range.start), range.start, &first))
        range.end += first.length;
    CxpFlow *flow = cxp_flow_of_range(self->binary, self->arch, range);
    flow->entry = cxp_flow_at(flow, instance->host_entry);
    flow->is_whole &= is_bounded;
    return flow;
}

const CxpInstance *cxp_findings_instance_of(CxpFindings *self, Dwarf_Die *host_die, Dwarf_Die *die)
{
    CxpDwarf *dwarf = NULL;
    cxp_program_dwarf(self->program, &dwarf, NULL);
    CxpCode code = cxp_die_code(dwarf, die), host_code = cxp_die_code(dwarf, host_die);
    CxpInstance *instance = g_new(CxpInstance, 1);
    *instance = (CxpInstance){
        .function = cxp_function_of_die(self->program, die),
        .kind = CXP_INSTANCE_BODY,
        .view = CXP_NO_VIEW,
        .entry = code.entry,
        .ranges = code.ranges,
        .has_die = true,
        .unit = cxp_dwarf_unit_of(dwarf, die),
        .die = *die,
        .host_entry = host_code.entry,
        .host_ranges = host_code.ranges,
        .host_die = *host_die,
        .host = cxp_function_of_die(self->program, host_die),
    };
    if (dwarf_tag(die) == DW_TAG_inlined_subroutine) {
        instance->kind = CXP_INSTANCE_INLINED;
        instance->called_at = cxp_lines_called_at(cxp_program_lines(self->program), die);
    }
    g_ptr_array_add(self->instances, instance);
    return instance;
}

const CxpInstance *cxp_findings_without_variables(CxpFindings *self, const CxpInstance *instance)
{
    CxpInstance *bare = g_memdup2(instance, sizeof *instance);
    g_array_ref(bare->ranges);
    g_array_ref(bare->host_ranges);
    bare->has_die = false;
    bare->same_entry = NULL;
    g_ptr_array_add(self->instances, bare);
    return bare;
}

static const CxpInstance *instance_of_symbol(CxpFindings *self, const CxpSymbol *symbol)
{
    const CxpFunction *function = cxp_function_of_symbol(self->program, symbol);
    CxpInstance *instance = cxp_instance_at(self->program, function, symbol->addr, symbol);
    g_ptr_array_add(self->instances, instance);
    return instance;
}

bool cxp_findings_instance_at(CxpFindings *self, uint64_t addr, bool innermost, const CxpInstance **instance,
                              GError **error)
{
    g_autoptr(GArray) dies = cxp_frames_dies_at(self->program, addr, error);
    if (!dies)
        return false;
    if (dies->len) {
        Dwarf_Die *chain = (Dwarf_Die *)dies->data;
        *instance = cxp_findings_instance_of(self, chain, &chain[innermost ? dies->len - 1 : 0]);
        return true;
    }
    CxpSymbols *symbols = cxp_binary_symbols(cxp_program_binary(self->program), error);
    if (!symbols)
        return false;
    const CxpSymbol *symbol = cxp_symbols_function_holding(symbols, addr);
    *instance = symbol ? instance_of_symbol(self, symbol) : NULL;
    return true;
}
