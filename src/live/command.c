#include "live/command.h"
#include "base/error.h"
#include <errno.h>
#include <sys/socket.h>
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

bool cxp_command_release(CxpCommand *self, GError **error)
{
    if (send(self->channel, "", 1, MSG_NOSIGNAL) != 1)
        return cxp_fail_errno(error, "cannot start %s", self->name);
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
