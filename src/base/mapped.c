#include "base/mapped.h"

#include "base/error.h"
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/* What joined mappings share. */
typedef struct Fate {
    _Atomic(char *) lost_path; /* a GRefString, or NULL while all is well */
} Fate;

struct CxpMapped {
    GList link;
    GMappedFile *file; /* NULL if the caller has mapped it */
    CxpBytes bytes;
    char *path; /* a GRefString */
    Fate *fate;
    /* A cut inside a page raises no signal: the rest of it reads as zeros. The last byte that was not zero tells. */
    const volatile uint8_t *witness;
    uint8_t witness_value;
};

/* A signal's handler is the whole process's, and so is this. */
static struct {
    pthread_once_t once;
    size_t page_size;
    struct sigaction previous;
    atomic_flag lock; /* a handler can take it, since no mapping is read while it is held */
    GQueue mappings;
} guard = {.once = PTHREAD_ONCE_INIT, .lock = ATOMIC_FLAG_INIT};

static void lock(void)
{
    while (atomic_flag_test_and_set(&guard.lock))
        sched_yield();
}

static void unlock(void)
{
    atomic_flag_clear(&guard.lock);
}

/* Under the lock. */
static void note_loss(Fate *fate, char *path)
{
    if (path && !fate->lost_path)
        fate->lost_path = g_ref_string_acquire(path);
}

static bool put_zeros(const CxpMapped *self, size_t offset)
{
    size_t start = offset - offset % guard.page_size;
    note_loss(self->fate, self->path);
    return mmap((void *)(self->bytes.data + start), self->bytes.size - start, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static bool mend(const void *address)
{
    bool is_mended = false;
    lock();
    for (const GList *link = guard.mappings.head; link && !is_mended; link = link->next) {
        const CxpMapped *mapped = link->data;
        size_t offset = (uintptr_t)address - (uintptr_t)mapped->bytes.data;
        is_mended = offset < mapped->bytes.size && put_zeros(mapped, offset);
    }
    unlock();
    return is_mended;
}

/* Does what the kernel would have done without our handler. */
static void pass_on(int number, siginfo_t *info, void *context)
{
    struct sigaction action = guard.previous;
    bool is_fault = info->si_code > 0 && info->si_code != BUS_MCEERR_AO;
    if (action.sa_handler == SIG_IGN && !is_fault)
        return;
    if (action.sa_handler == SIG_IGN || action.sa_handler == SIG_DFL) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    if (action.sa_flags & SA_RESETHAND)
        guard.previous.sa_handler = SIG_DFL;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

static void handle_bus_error(int number, siginfo_t *info, void *context)
{
    int saved = errno;
    bool is_mended = info->si_code == BUS_ADRERR && mend(info->si_addr);
    errno = saved;
    if (!is_mended)
        pass_on(number, info, context);
}

static void install_handler(void)
{
    guard.page_size = (size_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, NULL, &guard.previous);
    struct sigaction action = {
        .sa_sigaction = handle_bus_error,
        .sa_mask = guard.previous.sa_mask,
        .sa_flags = SA_SIGINFO | (guard.previous.sa_flags & (SA_ONSTACK | SA_RESTART | SA_NODEFER)),
    };
    sigaction(SIGBUS, &action, NULL);
}

static void choose_witness(CxpMapped *self)
{
    size_t offset = self->bytes.size - 1;
    while (offset % guard.page_size && !self->bytes.data[offset])
        offset--;
    self->witness = &self->bytes.data[offset];
    self->witness_value = *self->witness;
}

CxpMapped *cxp_mapped_watch(CxpBytes bytes, const char *path)
{
    pthread_once(&guard.once, install_handler);
    CxpMapped *self = g_new(CxpMapped, 1);
    *self = (CxpMapped){
        .link = {.data = self}, .bytes = bytes, .path = g_ref_string_new(path), .fate = g_atomic_rc_box_new0(Fate)};
    lock();
    g_queue_push_head_link(&guard.mappings, &self->link);
    unlock();
    return self;
}

CxpMapped *cxp_mapped_new(int fd, const char *path, bool is_writable, GError **error)
{
    GMappedFile *file = g_mapped_file_new_from_fd(fd, is_writable, NULL);
    if (!file) {
        cxp_error_set_errno(error, "Cannot map %s", path);
        return NULL;
    }
    CxpBytes bytes = {(const uint8_t *)g_mapped_file_get_contents(file), g_mapped_file_get_length(file)};
    CxpMapped *self = cxp_mapped_watch(bytes, path);
    self->file = file;
    if (bytes.size)
        choose_witness(self);
    return self;
}

static void fate_clear(void *data)
{
    const Fate *self = data;
    if (self->lost_path)
        g_ref_string_release(self->lost_path);
}

void cxp_mapped_free(CxpMapped *self)
{
    if (!self)
        return;
    lock();
    g_queue_unlink(&guard.mappings, &self->link);
    unlock();
    g_clear_pointer(&self->file, g_mapped_file_unref);
    g_atomic_rc_box_release_full(self->fate, fate_clear);
    g_ref_string_release(self->path);
    g_free(self);
}

CxpBytes cxp_mapped_bytes(const CxpMapped *self)
{
    return self->bytes;
}

const char *cxp_mapped_path(const CxpMapped *self)
{
    return self->path;
}

void cxp_mapped_join(CxpMapped *self, const CxpMapped *leader)
{
    lock();
    Fate *own = self->fate;
    self->fate = g_atomic_rc_box_acquire(leader->fate);
    note_loss(self->fate, own->lost_path);
    unlock();
    g_atomic_rc_box_release_full(own, fate_clear);
}

bool cxp_mapped_check(const CxpMapped *self, GError **error)
{
    if (self->witness && *self->witness != self->witness_value) {
        lock();
        note_loss(self->fate, self->path);
        unlock();
    }
    const char *path = self->fate->lost_path;
    if (!path)
        return true;
    g_clear_error(error);
    return cxp_fail(error, CXXPROBE_ERROR_MALFORMED,
                    "%s was cut short, or its disk failed, while it was being read. If a build was writing it, try "
                    "again when that has finished.",
                    path);
}
