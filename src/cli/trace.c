/* cxxprobe trace: from a name to live answers. */
#include "cli/commands.h"
#include "cli/flamegraph.h"
#include "cli/probe_targets.h"
#include "cli/trace_options.h"
#include "cli/trace_output.h"
#include "cli/trace_signals.h"
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeTrace, cxxprobe_trace_free)

/* How long a command gets to end by itself, or of a signal that it was sent too, once its trace has. */
#define GRACE_MS 500
/* As a shell has it. */
#define EXIT_NO_COMMAND 127

typedef struct Tracer {
    const CliTraceOptions *options;
    CxxprobeTrace *trace;
    const CxxprobeTraceSummary *summary;
    const CliSignals *signals;
    FILE *out;
    bool is_terminal;
    int write_error;
    GString *lines;
    CxxprobeCallGraph *graph; /* NULL unless stacks are merged */
    uint64_t hits, unshown_hits, cut_stacks;
} Tracer;

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void announce(void *data)
{
    const Tracer *self = data;
    size_t sites = 0, count = self->summary->traced_count;
    for (size_t i = 0; i < count; i++)
        sites += self->summary->traced[i]->sites;
    g_autofree char *what =
        count == 1 ? g_strdup(self->summary->traced[0]->label) : g_strdup_printf("%zu probes", count);
    if (self->options->verbosity != CLI_QUIET)
        cli_message("Tracing %s at %zu site%s.%s", what, sites, plural(sites),
                    self->options->trace.command || self->options->trace.duration_ns ? "" : " Ctrl-C ends it.");
}

static bool write_lines(Tracer *self, size_t length)
{
    if (!self->write_error && (fwrite(self->lines->str, 1, length, self->out) < length || fflush(self->out) != 0))
        self->write_error = errno;
    g_string_erase(self->lines, 0, (gssize)length);
    return !self->write_error;
}

static bool flush(void *data)
{
    Tracer *self = data;
    return write_lines(self, self->lines->len);
}

/* A terminal may be minutes behind, and Ctrl-C should not wait for it. */
static bool is_too_late(const Tracer *self, const CxxprobeHit *hit)
{
    return self->is_terminal && cli_signals_ending(self->signals) != CLI_NO_SIGNAL &&
           (uint64_t)g_get_monotonic_time() * 1000 > hit->time_ns + CLI_NANOSECONDS;
}

static bool take_hit(void *data, const CxxprobeHit *hit)
{
    Tracer *self = data;
    size_t earlier = self->lines->len;
    if (self->graph) {
        cxxprobe_call_graph_add(self->graph, hit->thread_name, hit->stack);
        self->cut_stacks += hit->stack->is_cut;
    }
    bool has_line = self->options->json || !self->graph;
    if (has_line && is_too_late(self, hit))
        self->unshown_hits++;
    else if (self->options->json)
        cli_append_hit_json(self->lines, hit);
    else if (has_line)
        cli_append_hit_text(self->lines, hit, self->summary->start_ns);
    /* A pipe takes this much in one piece, so a command that shares it never writes into the middle of our lines. */
    return (self->lines->len <= PIPE_BUF || write_lines(self, earlier)) && ++self->hits != self->options->max_hits;
}

static bool print_results(Tracer *self)
{
    const CliTraceOptions *options = self->options;
    CxxprobeTraceMode mode = options->trace.mode;
    if (mode != CXXPROBE_TRACE_HITS && options->json)
        cli_append_totals_json(self->lines, self->summary, mode == CXXPROBE_TRACE_LATENCY);
    else if (mode == CXXPROBE_TRACE_COUNT)
        cli_append_counts(self->lines, self->summary);
    else if (mode == CXXPROBE_TRACE_LATENCY)
        cli_append_latencies(self->lines, self->summary);
    if (options->folded)
        cli_write_folded(self->out, self->graph);
    /* main() reports on stdout. */
    if (!flush(self) && self->out != stdout)
        cli_message("cxxprobe: cannot write %s: %s", options->output, g_strerror(self->write_error));
    g_autofree char *title = g_strjoinv(", ", (char **)options->trace.specs);
    return (!options->flamegraph || cli_write_flamegraph(options->flamegraph, self->graph, title, "calls")) &&
           !self->write_error;
}

/* What is missing from the results is said even under --quiet. */
static void print_summary(const Tracer *self)
{
    const CxxprobeTraceSummary *summary = self->summary;
    uint64_t hits = 0;
    for (size_t i = 0; i < summary->traced_count; i++)
        hits += summary->traced[i]->hits;
    if (self->options->verbosity != CLI_QUIET)
        cli_message("%" PRIu64 " hit%s in %s.", hits, plural(hits),
                    cli_duration_text(summary->end_ns - summary->start_ns).text);
    if (summary->lost_hits)
        cli_message("Warning: lost %" PRIu64 " hit%s that came faster than they were read. Try a larger --buffer-size, "
                    "-o FILE or --count.",
                    summary->lost_hits, plural(summary->lost_hits));
    if (self->unshown_hits)
        cli_message("Warning: skipped %" PRIu64 " hit%s that the terminal had not caught up with. -o FILE keeps all.",
                    self->unshown_hits, plural(self->unshown_hits));
    if (self->cut_stacks)
        cli_message("Warning: the outer callers are missing from %" PRIu64
                    " stack%s. For deep ones, try a larger --stack-size.",
                    self->cut_stacks, plural(self->cut_stacks));
    if (summary->lost_threads)
        cli_message("Warning: lost the hits of up to %" PRIu64
                    " thread%s, too many to follow. With only -x, all are traced.",
                    summary->lost_threads, plural(summary->lost_threads));
    if (summary->undecided_hits)
        cli_message("Warning: left out %" PRIu64 " hit%s where --where needs a value that was unreadable, cut or "
                    "optimized out.",
                    summary->undecided_hits, plural(summary->undecided_hits));
}

/* As a shell gives it. A command that the trace ends before is left to run. */
static int command_status(const Tracer *self)
{
    int status, timeout_ms = cli_signals_ending(self->signals) == CLI_SIGNAL_FROM_TERMINAL ? -1 : GRACE_MS;
    if (cxxprobe_trace_wait(self->trace, timeout_ms, &status))
        return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (self->options->verbosity != CLI_QUIET)
        cli_message("The command runs on, untraced, as process %d.", self->summary->pid);
    return 0;
}

/* A command that could not be run has ended with the status that a shell gives for that. */
static int failure_status(const Tracer *self, int otherwise)
{
    int status;
    return cxxprobe_trace_wait(self->trace, 0, &status) && WIFEXITED(status) && WEXITSTATUS(status)
               ? WEXITSTATUS(status)
               : otherwise;
}

static int run(Tracer *self)
{
    g_autoptr(CliSignals) signals = cli_signals_catch(self->trace);
    self->signals = signals;
    self->is_terminal = isatty(fileno(self->out));
    g_autoptr(CxxprobeError) error = NULL;
    if (!cxxprobe_trace_run(self->trace, &(CxxprobeHitHandler){announce, take_hit, flush, self}, &error))
        return failure_status(self, cli_report_error(error));
    bool is_written = print_results(self);
    print_summary(self);
    int status = self->options->trace.command ? command_status(self) : 0;
    return status || is_written ? status : cli_exit_status(CXXPROBE_ERROR_SYSTEM);
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return one && other && stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool is_input(const CliTraceOptions *options, const char *path)
{
    for (CxxprobeProgram *const *program = options->trace.programs; *program; program++)
        if (is_same_file(path, cxxprobe_program_path(*program)))
            return true;
    g_autofree char *command = options->trace.command ? g_find_program_in_path(*options->trace.command) : NULL;
    return is_same_file(path, command) || is_same_file(path, options->program.debug_file);
}

/* Before the trace, which may not be easy to repeat. */
static bool check_output(const CliTraceOptions *options, const char *path, CxxprobeError **error)
{
    if (is_input(options, path))
        return cli_fail(error, CXXPROBE_ERROR_SYNTAX, "%s is needed for the trace, and cannot take the output.", path);
    g_autofree char *folder = g_path_get_dirname(path);
    return access(g_file_test(path, G_FILE_TEST_EXISTS) ? path : folder, W_OK) == 0 ||
           cli_fail(error, CXXPROBE_ERROR_SYSTEM, "cannot write %s: %s", path, g_strerror(errno));
}

static bool open_output(Tracer *self, CxxprobeError **error)
{
    const char *path = g_strcmp0(self->options->output, "-") == 0 ? NULL : self->options->output;
    if ((self->options->flamegraph && !check_output(self->options, self->options->flamegraph, error)) ||
        (path && !check_output(self->options, path, error)))
        return false;
    self->out = path ? fopen(path, "we") : stdout;
    return self->out || cli_fail(error, CXXPROBE_ERROR_SYSTEM, "cannot write %s: %s", path, g_strerror(errno));
}

static bool add_programs(GPtrArray *programs, CliPrograms *opened, const char *name, CxxprobeError **error)
{
    const GPtrArray *found = cli_programs_of(opened, name, error);
    for (guint i = 0; found && i < found->len; i++)
        if (!g_ptr_array_find(programs, found->pdata[i], NULL))
            g_ptr_array_add(programs, found->pdata[i]);
    return found != NULL;
}

static bool find_programs(const CliTraceOptions *options, CliPrograms *opened, GPtrArray *programs,
                          CxxprobeError **error)
{
    for (guint i = 0; i < options->targets->len; i++)
        if (!add_programs(programs, opened, options->targets->pdata[i], error))
            return false;
    return programs->len ||
           add_programs(programs, opened, options->trace.command ? *options->trace.command : NULL, error);
}

/* Whether @error is about a spec that may have been meant as a value of the one before it. */
static bool is_about_stray_value(const GPtrArray *specs, const CxxprobeError *error)
{
    for (guint i = 1; i < specs->len; i++) {
        g_autofree char *quoted = g_strconcat("'", specs->pdata[i], "'", NULL);
        if (!strpbrk(quoted, " :%(") && strstr(error->message, quoted))
            return true;
    }
    return false;
}

/* With hints for slips that the library's message does not explain. */
static int report_refusal(const CliTraceOptions *options, const CxxprobeError *error)
{
    int status = cli_report_error(error);
    bool targets_command = options->trace.command && !options->targets->len;
    if (error->code == CXXPROBE_ERROR_NO_FILE && targets_command && !options->program.debug_file &&
        !options->program.symfs)
        return EXIT_NO_COMMAND;
    if (error->code == CXXPROBE_ERROR_MALFORMED && targets_command)
        cli_message("If the command is a script, name the program to probe with -x.");
    else if (is_about_stray_value(options->specs, error))
        cli_message("Each argument is a spec. To record values, quote them with their function: 'add price'.");
    return status;
}

int cli_trace(int argc, char **argv)
{
    g_autoptr(CxxprobeError) error = NULL;
    g_auto(CliTraceOptions) options;
    if (!cli_trace_options_parse(&options, argc, argv, &error))
        return cli_report_error(error);
    if (options.wants_help) {
        cli_trace_print_help();
        return 0;
    }
    CxxprobeTargetQuery scope = {.pid = options.trace.pid,
                                 .with_libraries = options.trace.command && !options.targets->len};
    g_autoptr(CliPrograms) opened = cli_programs_new(&options.program, scope);
    g_autoptr(GPtrArray) programs = g_ptr_array_new_null_terminated(1, NULL, true);
    if (!find_programs(&options, opened, programs, &error))
        return report_refusal(&options, error);
    options.trace.programs = (CxxprobeProgram *const *)programs->pdata;
    g_autoptr(CxxprobeTrace) trace = cxxprobe_trace_new(&options.trace, &error);
    g_autoptr(GString) lines = g_string_new(NULL);
    Tracer self = {&options, trace, .lines = lines};
    if (!trace || !open_output(&self, &error))
        return report_refusal(&options, error);

    self.summary = cxxprobe_trace_summary(trace);
    self.graph = options.folded || options.flamegraph ? cxxprobe_call_graph_new() : NULL;
    int status = run(&self);
    cxxprobe_call_graph_free(self.graph);
    if (self.out != stdout)
        fclose(self.out);
    return status;
}
