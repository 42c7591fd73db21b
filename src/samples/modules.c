#include "samples/modules.h"

#include "samples/spans.h"
#include <inttypes.h>

struct CxpModules {
    CxpOrigin origin;
    GHashTable *mapped; /* CxpModule, by all that is known of its file */
    CxpModule *kernel, *nowhere;
    GPtrArray *bpf_programs; /* CxpModule */
    CxpSpans *bpf_places;
};

CxpModules *cxp_modules_new(const CxpModuleOptions *options)
{
    CxpModules *self = g_new(CxpModules, 1);
    cxp_origin_init(&self->origin, options);
    self->mapped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)cxp_module_free);
    self->kernel = cxp_module_new(&self->origin, CXP_MODULE_KERNEL, 0, &(CxpFileIdentity){.path = CXP_KERNEL_NAME});
    self->nowhere = cxp_module_new(&self->origin, CXP_MODULE_NAMELESS, 0, &(CxpFileIdentity){0});
    self->bpf_programs = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_module_free);
    self->bpf_places = cxp_spans_new();
    return self;
}

void cxp_modules_free(CxpModules *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->mapped);
    cxp_module_free(self->kernel);
    cxp_module_free(self->nowhere);
    cxp_spans_free(self->bpf_places);
    g_ptr_array_unref(self->bpf_programs);
    cxp_origin_clear(&self->origin);
    g_free(self);
}

CxpOrigin *cxp_modules_origin(CxpModules *self)
{
    return &self->origin;
}

void cxp_modules_check(CxpModules *self)
{
    GHashTableIter each;
    void *module;
    for (g_hash_table_iter_init(&each, self->mapped); g_hash_table_iter_next(&each, NULL, &module);)
        cxp_module_check(module);
}

void cxp_modules_add_bpf(CxpModules *self, const char *name, CxpRange range)
{
    CxpModule *module = cxp_module_new_bpf(&self->origin, name, range);
    g_ptr_array_add(self->bpf_programs, module);
    cxp_spans_put(self->bpf_places, (CxpSpan){.range = range, .owner = module});
}

CxpModule *cxp_modules_kernel(CxpModules *self, uint64_t addr)
{
    const CxpSpan *span = cxp_spans_at(self->bpf_places, addr);
    return span ? span->owner : self->kernel;
}

CxpModule *cxp_modules_nowhere(CxpModules *self)
{
    return self->nowhere;
}

static CxpModuleKind kind_of(const char *path)
{
    static const char *const anonymous[] = {
        "//anon", "/dev/zero", "/anon_hugepage", "/memfd:", "/SYSV", "[heap]", "[stack", "[anon"};
    for (size_t i = 0; i < G_N_ELEMENTS(anonymous); i++)
        if (g_str_has_prefix(path, anonymous[i]))
            return CXP_MODULE_JIT;
    if (path[0] == '/' || strcmp(path, "[vdso]") == 0)
        return CXP_MODULE_FILE;
    return path[0] ? CXP_MODULE_NAMELESS : CXP_MODULE_JIT;
}

CxpModule *cxp_modules_mapped(CxpModules *self, int32_t pid, const CxpFileIdentity *file)
{
    CxpModuleKind kind = kind_of(file->path);
    g_autofree char *jit_map = kind == CXP_MODULE_JIT ? g_strdup_printf("/tmp/perf-%d.map", pid) : NULL;
    CxpFileIdentity identity = jit_map ? (CxpFileIdentity){.path = jit_map} : *file;
    g_autofree char *key = g_strdup_printf("%" PRIu64 " %" PRIu64 " %s %s", identity.inode, identity.generation,
                                           identity.build_id ? identity.build_id : "", identity.path);
    CxpModule *module = g_hash_table_lookup(self->mapped, key);
    if (!module) {
        module = cxp_module_new(&self->origin, kind, pid, &identity);
        g_hash_table_insert(self->mapped, g_steal_pointer(&key), module);
    }
    return module;
}
