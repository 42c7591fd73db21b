#include "samples/process.h"

#include "elf/mappings.h"

struct CxpProcess {
    CxpModules *modules;
    int32_t pid;
    CxpSpans *maps; /* owned by CxpModules */
    CxpSpan recent; /* the one that was last found in them */
    CxpUnwinder *unwinder;
};

static CxpProcess *process_new(CxpModules *modules, int32_t pid, CxpSpans *maps)
{
    CxpProcess *self = g_new(CxpProcess, 1);
    *self = (CxpProcess){.modules = modules, .pid = pid, .maps = maps};
    return self;
}

CxpProcess *cxp_process_new(CxpModules *modules, int32_t pid)
{
    return process_new(modules, pid, cxp_spans_new());
}

CxpProcess *cxp_process_fork(const CxpProcess *parent, int32_t pid)
{
    return process_new(parent->modules, pid, cxp_spans_copy(parent->maps));
}

void cxp_process_free(CxpProcess *self)
{
    if (!self)
        return;
    cxp_unwinder_free(self->unwinder);
    cxp_spans_free(self->maps);
    g_free(self);
}

void cxp_process_map(CxpProcess *self, uint64_t start, uint64_t size, uint64_t file_offset, const CxpFileIdentity *file)
{
    CxpModule *module = cxp_modules_mapped(self->modules, self->pid, file);
    uint64_t base = cxp_module_kind(module) == CXP_MODULE_FILE ? start - file_offset : 0;
    self->recent = (CxpSpan){0};
    if (cxp_spans_put(self->maps, (CxpSpan){{start, start + size}, base, module}))
        g_clear_pointer(&self->unwinder, cxp_unwinder_free);
}

bool cxp_process_read_maps(CxpProcess *self)
{
    g_autoptr(GArray) mappings = cxp_mappings_read(self->pid, NULL);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const CxpMapping *mapping = &g_array_index(mappings, CxpMapping, i);
        cxp_process_map(self, mapping->range.start, mapping->range.end - mapping->range.start, mapping->file_offset,
                        &(CxpFileIdentity){.path = mapping->path, .inode = mapping->inode});
    }
    return mappings && mappings->len > 0;
}

CxpModule *cxp_process_locate(CxpProcess *self, uint64_t addr, uint64_t *module_addr)
{
    const CxpSpan *span = cxp_range_holds(self->recent.range, addr) ? &self->recent : cxp_spans_at(self->maps, addr);
    if (span && span != &self->recent)
        self->recent = *span;
    *module_addr = span ? addr - span->base : addr;
    return span ? span->owner : cxp_modules_nowhere(self->modules);
}

CxpUnwinder *cxp_process_unwinder(CxpProcess *self)
{
    if (!self->unwinder)
        self->unwinder = cxp_unwinder_new(self->maps);
    return self->unwinder;
}
