#include "cli/commands.h"
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

typedef int (*Command)(int argc, char **argv);

static const struct {
    const char *name;
    Command run;
} subcommands[] = {
    {"addr2line", cli_addr2line},
    {"report", cli_report},
    {"script", cli_script},
};

/* Programs are mapped, and reading past the end of a file that has shrunk since raises SIGBUS. */
static void report_shrunken_file(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    static const char message[] = "cxxprobe: a file was cut short, or its disk failed, while it was being read. "
                                  "If a build was writing it, try again when that has finished.\n";
    if (info->si_code != BUS_ADRERR) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    _exit(CLI_EXIT_INVALID);
}

static int run(int argc, char **argv)
{
    g_autofree char *name = g_path_get_basename(argc ? argv[0] : "");
    if (g_str_equal(name, "addr2line") || g_str_has_suffix(name, "-addr2line"))
        return cli_addr2line(argc, argv);
    for (size_t i = 0; argc > 1 && i < G_N_ELEMENTS(subcommands); i++)
        if (g_str_equal(argv[1], subcommands[i].name))
            return subcommands[i].run(argc - 1, argv + 1);
    return cli_probe(argc, argv);
}

int main(int argc, char **argv)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = report_shrunken_file, .sa_flags = SA_SIGINFO}, NULL);
    int status = run(argc, argv);
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    cli_message("cxxprobe: cannot write the output%s%s", errno ? ": " : "", errno ? g_strerror(errno) : "");
    return status ? status : cli_exit_status(CXXPROBE_ERROR_SYSTEM);
}
