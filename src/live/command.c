#include "live/command.h"
#include "base/error.h"
#include "elf/mappings.h"
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* As a shell has them. */
#define STATUS_NOT_FOUND 127
#define STATUS_NOT_RUN 126

struct CxpCommand {
    char *name;
    pid_t pid;
    int channel; /* a byte from us is the release; the answer is errno, or the end of the stream if exec worked */
    bool is_released, has_ended;
    int wait_status;
};

/* In the child of a process that may have threads: only async-signal-safe calls. */
static G_NORETURN void wait_and_exec(int channel, char *const *argv)
{
    char release;
    if (TEMP_FAILURE_RETRY(read(channel, &release, 1)) == 1) {
        execvp(argv[0], argv);
        int cause = errno;
        send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
        _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUN);
    }
    _exit(STATUS_NOT_RUN);
}

CxpCommand *cxp_command_hold(char *const *argv, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        cxp_error_set_errno(error, "cannot start %s", argv[0]);
        return NULL;
    }
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        wait_and_exec(ends[1], argv);
    }
    if (pid < 0) {
        cxp_error_set_errno(error, "cannot start %s", argv[0]);
        close(ends[0]);
        close(ends[1]);
        return NULL;
    }
    close(ends[1]);
    CxpCommand *self = g_new(CxpCommand, 1);
    *self = (CxpCommand){.name = g_strdup(argv[0]), .pid = pid, .channel = ends[0]};
    return self;
}

static void reap(CxpCommand *self, int flags)
{
    if (!self->has_ended)
        self->has_ended = TEMP_FAILURE_RETRY(waitpid(self->pid, &self->wait_status, flags)) != 0;
}

void cxp_command_free(CxpCommand *self)
{
    if (!self)
        return;
    shutdown(self->channel, SHUT_RDWR);
    close(self->channel);
    reap(self, self->is_released ? WNOHANG : 0);
    g_free(self->name);
    g_free(self);
}

int cxp_command_pid(const CxpCommand *self)
{
    return self->pid;
}

/* Its next stop, as waitid() has it in si_status; 0 if it has ended, which is left for reap(). */
static int wait_for_stop(const CxpCommand *self)
{
    siginfo_t event;
    long result = TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)self->pid, &event, WEXITED | WSTOPPED | WNOWAIT));
    return result == 0 && event.si_code == CLD_TRAPPED ? event.si_status : 0;
}

/* The code of the dynamic loader, where a program starts at @addr. Empty if it is linked statically. */
static CxpRange loader_at(const CxpCommand *self, uint64_t addr)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", self->pid), *program = g_file_read_link(link, NULL);
    g_autoptr(GArray) mappings = cxp_mappings_read(self->pid, NULL);
    const CxpMapping *mapping = mappings ? cxp_mappings_at(mappings, addr) : NULL;
    return mapping && g_strcmp0(mapping->path, program) != 0 ? mapping->range : (CxpRange){0};
}

/* The loader closes each library once it is mapped. A system call from other code shows that it has finished. */
static void watch_loading(const CxpCommand *self, const CxpLoadWatcher *watcher)
{
    CxpRange loader = {0};
    for (int stop; (stop = wait_for_stop(self));) {
        struct __ptrace_syscall_info call = {0};
        ptrace(PTRACE_GET_SYSCALL_INFO, self->pid, sizeof call, &call);
        bool is_exec = stop == (SIGTRAP | PTRACE_EVENT_EXEC << 8), is_call = call.op == PTRACE_SYSCALL_INFO_ENTRY;
        if (is_exec)
            loader = loader_at(self, call.instruction_pointer);
        bool is_done = (is_exec || is_call) && !cxp_range_holds(loader, call.instruction_pointer);
        if (is_exec || (is_call && call.entry.nr == SYS_close))
            is_done |= watcher->look(watcher->data);
        long signal = stop < NSIG ? stop : 0;
        ptrace(is_done ? PTRACE_DETACH : loader.end ? PTRACE_SYSCALL : PTRACE_CONT, self->pid, 0L, signal);
        if (is_done)
            return;
    }
}

bool cxp_command_release(CxpCommand *self, const CxpLoadWatcher *watcher, GError **error)
{
    if (watcher && ptrace(PTRACE_SEIZE, self->pid, 0L, (long)(PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD)) < 0)
        return cxp_fail_errno(error, "cannot hold %s while it is loaded", self->name);
    if (send(self->channel, "", 1, MSG_NOSIGNAL) != 1)
        return cxp_fail_errno(error, "cannot start %s", self->name);
    if (watcher)
        watch_loading(self, watcher);
    int cause;
    if (TEMP_FAILURE_RETRY(recv(self->channel, &cause, sizeof cause, MSG_WAITALL)) == sizeof cause) {
        reap(self, 0);
        errno = cause;
        return cxp_fail_errno(error, "cannot run %s", self->name);
    }
    self->is_released = true;
    return true;
}

bool cxp_command_has_ended(CxpCommand *self, int *wait_status)
{
    reap(self, WNOHANG);
    *wait_status = self->wait_status;
    return self->has_ended;
}
