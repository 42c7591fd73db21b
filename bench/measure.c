/* Runs a command, and appends "SECONDS CPU_SECONDS PEAK_KIB STATUS" to a file. GNU time is too coarse for this.
 * usage: measure FILE TIME_LIMIT COMMAND [ARGUMENT...] */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void interrupt(int number)
{
    (void)number;
}

/* The status as a shell gives it; that of SIGALRM past the limit. The child gets SIGKILL, since debuggers catch the
 * others. */
static int wait_for(pid_t child, unsigned limit, struct rusage *usage)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
    alarm(limit);
    int status;
    if (wait4(child, &status, 0, usage) == child)
        return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (errno != EINTR || kill(child, SIGKILL) != 0 || wait4(child, &status, 0, usage) != child)
        err(2, "wait4");
    return 128 + SIGALRM;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: measure FILE TIME_LIMIT COMMAND [ARGUMENT...]");
    double start = now();
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[3], argv + 3);
        err(127, "%s", argv[3]);
    }
    if (child < 0)
        err(2, "fork");
    struct rusage usage;
    int status = wait_for(child, (unsigned)strtoul(argv[2], NULL, 10), &usage);
    double elapsed = now() - start;

    FILE *file = fopen(argv[1], "a");
    if (!file)
        err(2, "%s", argv[1]);
    fprintf(file, "%.6f %.6f %ld %d\n", elapsed, seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss,
            status);
    return fclose(file) == 0 ? status : 2;
}
