#include "live/semaphores.h"
#include "base/error.h"
#include "base/note.h"
#include "elf/mappings.h"
#include "elf/root.h"
#include <fcntl.h>
#include <unistd.h>

typedef struct Raised {
    const CxpPoint *point;
    uint64_t site_addr, addr; /* at run time */
} Raised;

struct CxpSemaphores {
    int pid;
    int memory;      /* it stays with one address space, so nothing is written after an exec */
    GPtrArray *down; /* CxpPoint */
    GArray *raised;
};

CxpSemaphores *cxp_semaphores_new(const CxpAttachment *attachment)
{
    CxpSemaphores *self = g_new(CxpSemaphores, 1);
    *self = (CxpSemaphores){attachment->scope.pid, -1, g_ptr_array_new(), g_array_new(false, false, sizeof(Raised))};
    for (size_t i = 0; i < attachment->point_count; i++)
        if (attachment->points[i].semaphore_site)
            g_ptr_array_add(self->down, (void *)&attachment->points[i]);
    if (self->down->len)
        cxp_note(attachment->listener, CXXPROBE_NOTE_INFO,
                 "The kernel cannot raise a marker's semaphore, so cxxprobe does. Hits that depend on it are missed "
                 "after an exec, and in a library that is loaded later.");
    return self;
}

static bool add_to_counter(const CxpSemaphores *self, uint64_t addr, int change)
{
    uint16_t count;
    if (pread(self->memory, &count, sizeof count, (off_t)addr) != sizeof count || count + change < 0)
        return false;
    count = (uint16_t)(count + change);
    return pwrite(self->memory, &count, sizeof count, (off_t)addr) == sizeof count;
}

static bool maps_site(const CxpSemaphores *self, const CxpMapping *code, const CxpPoint *point)
{
    if (!code->is_code || point->semaphore_site->file_offset - code->file_offset >= code->range.end - code->range.start)
        return false;
    g_autofree char *link = cxp_mapping_link(code, self->pid);
    struct stat found;
    return stat(link, &found) == 0 &&
           cxp_same_file(&found, cxp_elf_file_stat(cxp_binary_file(cxp_program_binary(point->program))));
}

/* A process may map a file's code without loading it, or be half way through doing so. */
static bool has_its_data(const GArray *mappings, const CxpMapping *code, const CxpPoint *point, uint64_t bias)
{
    const GArray *segments = cxp_binary_layout(cxp_program_binary(point->program))->segments;
    for (guint i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        uint64_t start = bias + segment->p_vaddr;
        const CxpMapping *data = cxp_mappings_at(mappings, start);
        if ((segment->p_flags & PF_W) && segment->p_filesz &&
            (!data || data->inode != code->inode ||
             data->file_offset + (start - data->range.start) != segment->p_offset))
            return false;
    }
    return true;
}

/* The address of @point's semaphore in the copy of its file that @code belongs to; 0 if it is no such copy.
 * /proc/PID/mem would write anywhere, even to code. */
static uint64_t locate(const CxpSemaphores *self, const GArray *mappings, const CxpMapping *code, const CxpPoint *point)
{
    if (!maps_site(self, code, point))
        return 0;
    const CxpSite *site = point->semaphore_site;
    uint64_t bias = code->range.start + (site->file_offset - code->file_offset) - site->addr;
    const CxpMapping *data = cxp_mappings_at(mappings, bias + site->semaphore_to_raise);
    return data && data->is_own_data && has_its_data(mappings, code, point, bias) ? bias + site->semaphore_to_raise : 0;
}

/* Where a library has been unloaded, something else may be by now. */
static void lower(const CxpSemaphores *self)
{
    g_autoptr(GArray) mappings = self->raised->len ? cxp_mappings_read_all(self->pid, NULL) : NULL;
    for (guint i = 0; mappings && i < self->raised->len; i++) {
        const Raised *raised = &g_array_index(self->raised, Raised, i);
        const CxpMapping *code = cxp_mappings_at(mappings, raised->site_addr);
        if (code && locate(self, mappings, code, raised->point) == raised->addr)
            add_to_counter(self, raised->addr, -1);
    }
}

void cxp_semaphores_free(CxpSemaphores *self)
{
    if (!self)
        return;
    lower(self);
    if (self->memory >= 0)
        close(self->memory);
    g_array_unref(self->raised);
    g_ptr_array_unref(self->down);
    g_free(self);
}

bool cxp_semaphores_are_up(const CxpSemaphores *self)
{
    return self->down->len == 0;
}

/* In each copy of its file, as the kernel would. */
static bool raise_for(CxpSemaphores *self, const GArray *mappings, const CxpPoint *point)
{
    guint before = self->raised->len;
    for (guint i = 0; i < mappings->len; i++) {
        const CxpMapping *code = &g_array_index(mappings, CxpMapping, i);
        Raised raised = {point, code->range.start + (point->semaphore_site->file_offset - code->file_offset),
                         locate(self, mappings, code, point)};
        if (raised.addr && add_to_counter(self, raised.addr, 1))
            g_array_append_val(self->raised, raised);
    }
    return self->raised->len > before;
}

bool cxp_semaphores_raise(CxpSemaphores *self)
{
    if (cxp_semaphores_are_up(self))
        return true;
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", self->pid);
    if (self->memory < 0)
        self->memory = open(path, O_RDWR | O_CLOEXEC);
    g_autoptr(GArray) mappings = cxp_mappings_read_all(self->pid, NULL);
    for (guint i = mappings ? self->down->len : 0; i-- > 0;)
        if (raise_for(self, mappings, self->down->pdata[i]))
            g_ptr_array_remove_index(self->down, i);
    return cxp_semaphores_are_up(self);
}

bool cxp_semaphores_check(const CxpSemaphores *self, GError **error)
{
    if (cxp_semaphores_are_up(self))
        return true;
    const CxpPoint *point = self->down->pdata[0];
    return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                    "Cannot raise the semaphore of %s:%s: process %d has not loaded %s, or its memory cannot be "
                    "written. Give -p and a process that has loaded it.",
                    point->semaphore_site->provider, point->semaphore_site->marker, self->pid, point->path);
}
