/* Runs a command, and appends "SECONDS CPU_SECONDS PEAK_KIB STATUS" to a file. GNU time is too coarse for this, and
 * does not add up the memory of processes that run side by side, as perf and its addr2line helpers do.
 * usage: measure FILE TIME_LIMIT COMMAND [ARGUMENT...] */
#include <err.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define NANOSECONDS_BETWEEN_LOOKS 50000000

static double now(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / G_USEC_PER_SEC;
}

/* The resident memory of a process, and of all under it. */
static long family_kib(long pid)
{
    g_autofree char *status_path = g_strdup_printf("/proc/%ld/status", pid);
    g_autofree char *children_path = g_strdup_printf("/proc/%ld/task/%ld/children", pid, pid);
    g_autofree char *status = NULL, *children = NULL;
    const char *size = g_file_get_contents(status_path, &status, NULL, NULL) ? strstr(status, "VmRSS:") : NULL;
    long kib = size ? strtol(size + strlen("VmRSS:"), NULL, 10) : 0;
    g_file_get_contents(children_path, &children, NULL, NULL);
    char *rest = children;
    for (long child; rest && (child = strtol(rest, &rest, 10));)
        kib += family_kib(child);
    return kib;
}

/* The status as a shell gives it; that of SIGALRM past the deadline. The child then gets SIGKILL, since debuggers catch
 * the others. */
static int watch(pid_t child, double deadline, const sigset_t *news, struct rusage *usage)
{
    int status;
    long peak_kib = 0;
    gboolean is_late = FALSE;
    for (pid_t ended; (ended = wait4(child, &status, WNOHANG, usage)) != child;) {
        if (ended < 0)
            err(2, "wait4");
        if (sigtimedwait(news, NULL, &(struct timespec){.tv_nsec = NANOSECONDS_BETWEEN_LOOKS}) > 0)
            continue;
        long kib = family_kib(child);
        peak_kib = MAX(peak_kib, kib);
        if (now() > deadline)
            is_late |= kill(child, SIGKILL) == 0;
    }
    usage->ru_maxrss = MAX(usage->ru_maxrss, peak_kib);
    return is_late ? 128 + SIGALRM : WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: measure FILE TIME_LIMIT COMMAND [ARGUMENT...]");
    sigset_t news;
    sigemptyset(&news);
    sigaddset(&news, SIGCHLD);
    sigprocmask(SIG_BLOCK, &news, NULL);
    double start = now();
    pid_t child = fork();
    if (child == 0) {
        sigprocmask(SIG_UNBLOCK, &news, NULL);
        execvp(argv[3], argv + 3);
        err(127, "%s", argv[3]);
    }
    if (child < 0)
        err(2, "fork");
    struct rusage usage;
    int status = watch(child, start + strtod(argv[2], NULL), &news, &usage);
    double elapsed = now() - start;

    FILE *file = fopen(argv[1], "a");
    if (!file)
        err(2, "%s", argv[1]);
    fprintf(file, "%.6f %.6f %ld %d\n", elapsed, seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss,
            status);
    return fclose(file) == 0 ? status : 2;
}
