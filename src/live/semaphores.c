#include "live/semaphores.h"
#include "base/error.h"
#include "elf/mappings.h"
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

struct CxpSemaphores {
    int pid;
    int memory;      /* it stays with one address space, so nothing is written after an exec */
    GPtrArray *down; /* CxpPoint */
    GArray *raised;  /* run-time addresses */
};

CxpSemaphores *cxp_semaphores_new(const CxpAttachment *attachment)
{
    CxpSemaphores *self = g_new(CxpSemaphores, 1);
    *self = (CxpSemaphores){attachment->scope.pid, -1, g_ptr_array_new(), g_array_new(false, false, sizeof(uint64_t))};
    for (size_t i = 0; i < attachment->point_count; i++)
        if (attachment->points[i].semaphore_site)
            g_ptr_array_add(self->down, (void *)&attachment->points[i]);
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

void cxp_semaphores_free(CxpSemaphores *self)
{
    if (!self)
        return;
    for (guint i = 0; i < self->raised->len; i++)
        add_to_counter(self, g_array_index(self->raised, uint64_t, i), -1);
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

/* On overlayfs and btrfs, /proc/PID/maps has other numbers for a file than stat() has. */
static bool maps_point(const CxpSemaphores *self, const CxpMapping *mapping, const CxpPoint *point)
{
    const struct stat *wanted = cxp_elf_file_stat(cxp_binary_file(cxp_program_binary(point->program)));
    g_autofree char *link =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, self->pid, mapping->range.start, mapping->range.end);
    struct stat found;
    return point->file_offset - mapping->file_offset < mapping->range.end - mapping->range.start &&
           stat(link, &found) == 0 && found.st_dev == wanted->st_dev && found.st_ino == wanted->st_ino;
}

static bool raise_for(CxpSemaphores *self, const GArray *mappings, const CxpPoint *point)
{
    for (guint i = 0; i < mappings->len; i++) {
        const CxpMapping *mapping = &g_array_index(mappings, CxpMapping, i);
        if (!maps_point(self, mapping, point))
            continue;
        const CxpSite *site = point->semaphore_site;
        uint64_t addr =
            mapping->range.start + (site->file_offset - mapping->file_offset) + (site->semaphore_to_raise - site->addr);
        if (!add_to_counter(self, addr, 1))
            return false;
        g_array_append_val(self->raised, addr);
        return true;
    }
    return false;
}

bool cxp_semaphores_raise(CxpSemaphores *self)
{
    if (cxp_semaphores_are_up(self))
        return true;
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", self->pid);
    if (self->memory < 0)
        self->memory = open(path, O_RDWR | O_CLOEXEC);
    g_autoptr(GArray) mappings = cxp_mappings_read(self->pid, NULL);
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
