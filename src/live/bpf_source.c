/* Probes as BPF uprobe_multi links: one for each file, unless the reads need more than one program. */
#include "base/error.h"
#include "live/bpf.h"
#include "live/bpf_fetch.h"
#include "live/bpf_programs.h"
#include "live/bpf_ring.h"
#include "live/descriptors.h"
#include <sys/mman.h>
#include <unistd.h>

#define MAX_FAMILY 65536

typedef struct BpfSource {
    CxpSource source;
    CxpAttachment attachment;
    CxpBpfSetup setup;
    CxpBpfShared *shared;
    size_t shared_size;
    CxpBpfRing *ring;
    GArray *maps, *links; /* descriptors */
} BpfSource;

/* The points that one program will serve. */
typedef struct Draft {
    GPtrArray *shapes;     /* a CxpPoint of each */
    GHashTable *shape_ids; /* by the GBytes of their code; plus 1 */
    size_t length;
    GArray *cookies;
} Draft;

static void draft_clear(Draft *self)
{
    g_ptr_array_unref(self->shapes);
    g_hash_table_unref(self->shape_ids);
    g_array_unref(self->cookies);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

static Draft draft_new(void)
{
    return (Draft){
        .shapes = g_ptr_array_new(),
        .shape_ids = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .length = CXP_BPF_COMMON_LENGTH,
        .cookies = g_array_new(false, false, sizeof(uint64_t)),
    };
}

/* False if the program is full. */
static bool draft_add(Draft *self, const CxpPoint *point, uint32_t index)
{
    g_autoptr(CxpAsm) code = cxp_asm_new();
    cxp_bpf_emit_reads(code, point);
    size_t length = cxp_asm_length(code);
    if (length > CXP_ASM_MAX_LENGTH)
        return false;
    g_autoptr(GBytes) key = g_bytes_new(cxp_asm_finish(code), length * sizeof(struct bpf_insn));
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(self->shape_ids, key));
    if (!id) {
        self->length += length + CXP_BPF_SHAPE_LENGTH;
        if (self->length > CXP_ASM_MAX_LENGTH)
            return false;
        g_ptr_array_add(self->shapes, (gpointer)point);
        id = self->shapes->len;
        g_hash_table_insert(self->shape_ids, g_steal_pointer(&key), GUINT_TO_POINTER(id));
    }
    uint64_t cookie = cxp_bpf_cookie(index, id - 1);
    g_array_append_val(self->cookies, cookie);
    return true;
}

static bool link_draft(BpfSource *self, const Draft *draft, GError **error)
{
    g_autoptr(CxpAsm) code = cxp_bpf_hit_program(&self->setup, draft->shapes);
    int program = cxp_bpf_load_uprobe(code, error);
    if (program < 0)
        return false;
    const uint64_t *cookies = (const uint64_t *)draft->cookies->data;
    uint32_t count = draft->cookies->len;
    g_autofree uint64_t *offsets = g_new(uint64_t, count), *semaphore_offsets = g_new(uint64_t, count);
    for (uint32_t i = 0; i < count; i++) {
        const CxpPoint *point = &self->attachment.points[(uint32_t)cookies[i]];
        offsets[i] = point->file_offset;
        semaphore_offsets[i] = point->semaphore_offset;
    }
    const CxpPoint *first = draft->shapes->pdata[0];
    CxpScope scope = self->attachment.scope;
    CxpUprobeLink link = {program,
                          first->path,
                          offsets,
                          semaphore_offsets,
                          cookies,
                          count,
                          .pid = scope.kind == CXP_SCOPE_PROCESS ? scope.pid : 0,
                          .on_return = first->on_return};
    bool linked = cxp_descriptors_add(self->links, cxp_bpf_link_uprobes(&link, error));
    close(program);
    return linked;
}

/* Links the point @first and those after it that can share its link, and marks them in @is_linked. */
static bool link_from(BpfSource *self, uint32_t first, bool *is_linked, GError **error)
{
    const CxpPoint *points = self->attachment.points;
    g_auto(Draft) draft = draft_new();
    for (uint32_t i = first; i < self->attachment.point_count; i++) {
        if (is_linked[i] || points[i].on_return != points[first].on_return ||
            strcmp(points[i].path, points[first].path) != 0)
            continue;
        is_linked[i] = draft_add(&draft, &points[i], i);
        if (!is_linked[i])
            break;
    }
    if (!is_linked[first])
        return cxp_fail(error, CXXPROBE_ERROR_LIMIT,
                        "the values of one probe need too long a BPF program: ask for fewer");
    return link_draft(self, &draft, error);
}

static bool link_points(BpfSource *self, GError **error)
{
    g_autofree bool *is_linked = g_new0(bool, self->attachment.point_count);
    for (uint32_t i = 0; i < self->attachment.point_count; i++)
        if (!is_linked[i] && !link_from(self, i, is_linked, error))
            return false;
    return true;
}

static bool follow_family(BpfSource *self, GError **error)
{
    static const struct {
        const char *tracepoint;
        CxpAsm *(*program)(const CxpBpfSetup *);
    } hooks[] = {
        {"sched_process_exit", cxp_bpf_exit_program},
        {"sched_process_fork", cxp_bpf_fork_program},
        {"sched_process_exec", cxp_bpf_exec_program},
    };
    self->setup.family = cxp_bpf_new_set(MAX_FAMILY, error);
    if (!cxp_descriptors_add(self->maps, self->setup.family))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++) {
        g_autoptr(CxpAsm) code = hooks[i].program(&self->setup);
        if (!cxp_descriptors_add(self->links, cxp_bpf_hook_tracepoint(hooks[i].tracepoint, code, error)))
            return false;
    }
    return true;
}

static bool share_memory(BpfSource *self, GError **error)
{
    self->shared_size = sizeof *self->shared + self->attachment.point_count * sizeof *self->shared->hits;
    self->setup.shared = cxp_bpf_new_memory((uint32_t)self->shared_size, error);
    if (!cxp_descriptors_add(self->maps, self->setup.shared))
        return false;
    void *memory = mmap(NULL, self->shared_size, PROT_READ | PROT_WRITE, MAP_SHARED, self->setup.shared, 0);
    if (memory == MAP_FAILED)
        return cxp_fail_errno(error, "cannot map the BPF counters");
    self->shared = memory;
    return true;
}

static bool open_ring(BpfSource *self, GError **error)
{
    self->ring = cxp_bpf_ring_new(&self->attachment, error);
    if (!self->ring)
        return false;
    self->setup.ring = cxp_bpf_ring_map(self->ring);
    self->source.wakeup = self->setup.ring;
    return true;
}

static uint64_t drain(CxpSource *source, CxpBatch *batch)
{
    BpfSource *self = (BpfSource *)source;
    return self->ring ? cxp_bpf_ring_drain(self->ring, batch) : UINT64_MAX;
}

static void stop(CxpSource *source)
{
    __atomic_store_n(&((BpfSource *)source)->shared->is_on, false, __ATOMIC_RELEASE);
}

static void detach(CxpSource *source)
{
    cxp_descriptors_close_at_once(((BpfSource *)source)->links);
}

static void add_totals(CxpSource *source, CxpLosses *losses, uint64_t *hits)
{
    const BpfSource *self = (BpfSource *)source;
    losses->hits += self->shared->losses.hits;
    losses->tasks += self->shared->losses.tasks;
    for (size_t i = 0; i < self->attachment.point_count; i++)
        hits[i] += self->shared->hits[i];
}

static void source_free(CxpSource *source)
{
    BpfSource *self = (BpfSource *)source;
    detach(source);
    g_array_unref(self->links);
    cxp_bpf_ring_free(self->ring);
    if (self->shared)
        munmap(self->shared, self->shared_size);
    g_array_unref(self->maps);
    g_free(self);
}

CxpSource *cxp_bpf_source_new(const CxpAttachment *attachment, GError **error)
{
    BpfSource *self = g_new(BpfSource, 1);
    *self = (BpfSource){
        .source = {drain, stop, detach, add_totals, source_free, .wakeup = -1},
        .attachment = *attachment,
        .setup.attachment = &self->attachment,
        .maps = cxp_descriptors_new(),
        .links = cxp_descriptors_new(),
    };
    g_autoptr(CxpSource) source = &self->source;
    if (!share_memory(self, error) || (!attachment->counts_only && !open_ring(self, error)) ||
        (attachment->scope.kind == CXP_SCOPE_COMMAND && !follow_family(self, error)) || !link_points(self, error))
        return NULL;
    source->start_time = cxp_now();
    /* Only now, so that no call is seen to begin whose exits have no probes yet. */
    __atomic_store_n(&self->shared->is_on, true, __ATOMIC_RELEASE);
    return g_steal_pointer(&source);
}
