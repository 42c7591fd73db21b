#include "cli/trace_signals.h"
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* timeout(1) and sudo pass one signal on twice. One that comes later than this means that the user will not wait. */
#define PATIENCE_US G_USEC_PER_SEC

struct CliSignals {
    CxxprobeTrace *trace;
    sigset_t endings;
    pthread_t thread;
    bool has_thread;
    _Atomic CliEnding ending;
    atomic_bool is_over;
};

static void *watch(void *data)
{
    CliSignals *self = data;
    int64_t first = 0;
    for (;;) {
        siginfo_t info;
        int number = sigwaitinfo(&self->endings, &info);
        if (self->is_over)
            return NULL;
        if (number > 0 && !first) {
            first = g_get_monotonic_time();
            self->ending = info.si_code == SI_KERNEL ? CLI_SIGNAL_FROM_TERMINAL : CLI_SIGNAL_FROM_PROCESS;
            cxxprobe_trace_stop(self->trace);
        } else if (number > 0 && g_get_monotonic_time() - first > PATIENCE_US) {
            _exit(128 + number);
        }
    }
}

static void mask_broken_pipes(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    pthread_sigmask(how, &set, NULL);
}

CliSignals *cli_signals_catch(CxxprobeTrace *trace)
{
    CliSignals *self = g_new0(CliSignals, 1);
    self->trace = trace;
    sigemptyset(&self->endings);
    sigaddset(&self->endings, SIGINT);
    sigaddset(&self->endings, SIGTERM);
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(&self->endings, SIGHUP);
    /* If we were started with it ignored, the kernel would discard the command's status. The command is forked by now,
     * and keeps what it inherited. */
    signal(SIGCHLD, SIG_DFL);
    mask_broken_pipes(SIG_BLOCK);
    pthread_sigmask(SIG_BLOCK, &self->endings, NULL);
    self->has_thread = pthread_create(&self->thread, NULL, watch, self) == 0;
    if (!self->has_thread)
        pthread_sigmask(SIG_UNBLOCK, &self->endings, NULL);
    return self;
}

void cli_signals_free(CliSignals *self)
{
    self->is_over = true;
    if (self->has_thread) {
        pthread_kill(self->thread, SIGINT);
        pthread_join(self->thread, NULL);
    }
    g_free(self);
    mask_broken_pipes(SIG_UNBLOCK);
}

CliEnding cli_signals_ending(const CliSignals *self)
{
    return self->ending;
}
