#include "cli/commands.h"
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio_ext.h>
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
    {"trace", cli_trace},
};

static Command subcommand_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++)
        if (g_str_equal(name, subcommands[i].name))
            return subcommands[i].run;
    return NULL;
}

static int show_help(Command command, char *name)
{
    char option[] = "--help";
    return command(2, (char *[]){name, option, NULL});
}

static int run(int argc, char **argv)
{
    g_autofree char *name = g_path_get_basename(argc ? argv[0] : "");
    if (g_str_equal(name, "addr2line") || g_str_has_suffix(name, "-addr2line"))
        return cli_addr2line(argc, argv);
    if (argc == 2 && g_str_equal(argv[1], "help"))
        return show_help(cli_probe, argv[0]);
    if (argc == 3 && g_str_equal(argv[1], "help") && subcommand_named(argv[2]))
        return show_help(subcommand_named(argv[2]), argv[2]);
    Command subcommand = argc > 1 ? subcommand_named(argv[1]) : NULL;
    return subcommand ? subcommand(argc - 1, argv + 1) : cli_probe(argc, argv);
}

/* Else our output would go into the first file that we open. These fail each write, and a command does not get them. */
static void hold_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* Only this thread prints, and a listing can run to millions of lines. */
static void speed_up_output(void)
{
    static char buffer[64 << 10];
    __fsetlocking(stdout, FSETLOCKING_BYCALLER);
    setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof buffer);
}

int main(int argc, char **argv)
{
    hold_closed_streams();
    speed_up_output();
    /* Growing the heap in small steps is a twentieth of a large answer's time. */
    mallopt(M_TOP_PAD, 4 << 20);
    int status = run(argc, argv);
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    cli_message("cxxprobe: cannot write the output%s%s", errno ? ": " : "", errno ? g_strerror(errno) : "");
    return status ? status : cli_exit_status(CXXPROBE_ERROR_SYSTEM);
}
