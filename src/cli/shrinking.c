#include "cli/shrinking.h"
#include "cli/output.h"
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define MESSAGE                                                                                                     \
    "A file was cut short, or its disk failed, while it was being read. If a build was writing it, try again when " \
    "that has finished."
#define DOCUMENT                                                                                                   \
    "{\"version\":" G_STRINGIFY(                                                                                   \
        CLI_JSON_VERSION) ",\"action\":null,\"ok\":false,\"changed\":false,\"events\":[],"                         \
                          "\"results\":[],\"notes\":[],\"errors\":[{\"code\":\"malformed\",\"message\":\"" MESSAGE \
                          "\","                                                                                    \
                          "\"spec\":null,\"file\":null,\"line\":null}]}\n"

static void put(int fd, const char *text)
{
    G_GNUC_UNUSED ssize_t written = write(fd, text, strlen(text));
}

static void give_up(const siginfo_t *info, const char *document)
{
    if (info->si_code != BUS_ADRERR) {
        signal(SIGBUS, SIG_DFL);
        raise(SIGBUS);
        return;
    }
    /* Threads that read the same file fault together, and one speaks for all. */
    static atomic_flag is_reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_reported))
        pause();
    put(STDOUT_FILENO, document);
    put(STDERR_FILENO, "cxxprobe: " MESSAGE "\n");
    _exit(CLI_EXIT_INVALID);
}

static void report_as_text(int number G_GNUC_UNUSED, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    give_up(info, "");
}

static void report_with_json(int number G_GNUC_UNUSED, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    give_up(info, DOCUMENT);
}

void cli_catch_shrinking_files(bool with_json)
{
    struct sigaction action = {.sa_sigaction = with_json ? report_with_json : report_as_text, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}
