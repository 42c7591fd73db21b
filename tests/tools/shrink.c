/* A caller of the library, under whom a file is cut short.
 * usage: shrink PROGRAM SPEC FILE LENGTH STEP   Cuts FILE to LENGTH at the STEP-th step: a call, or a note inside one.
 *                                               Prints what each call gives, and "cut" when that has happened.
 *        shrink PROGRAM default|handler         Opens PROGRAM, and then faults in a mapping of its own. */
#include "cxxprobe.h"
#include <err.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct Cut {
    const char *path;
    int64_t length, steps_left;
} Cut;

static void step(Cut *cut)
{
    if (--cut->steps_left != 0)
        return;
    if (truncate(cut->path, cut->length) != 0)
        err(2, "%s", cut->path);
    puts("cut");
}

static void step_at_note(void *cut, CxxprobeNoteLevel level G_GNUC_UNUSED, const char *text G_GNUC_UNUSED)
{
    step(cut);
}

static void conclude(Cut *cut, const char *call, bool has_answer, CxxprobeError **error)
{
    g_assert(has_answer != (*error != NULL));
    printf("%s: %s\n", call, *error ? (*error)->message : "ok");
    g_clear_pointer(error, cxxprobe_error_free);
    step(cut);
}

static void resolve(CxxprobeProgram *program, const char *spec, Cut *cut, uint64_t *address)
{
    CxxprobeRequest request = {.spec = spec, .programs = &program, .program_count = 1};
    CxxprobeResolveOptions options = {.size = sizeof options};
    CxxprobeError *error = NULL;
    CxxprobeEvents *events = cxxprobe_resolve(&request, 1, &options, &error);
    for (size_t i = 0; events && i < cxxprobe_events_count(events); i++) {
        const CxxprobeEvent *event = cxxprobe_events_at(events, i);
        for (const CxxprobeSite *site = event->sites; site < event->sites + event->site_count; site++) {
            printf("site: %#jx %s\n", (uintmax_t)site->file_offset, site->arguments);
            *address = site->address;
        }
    }
    conclude(cut, "resolve", events, &error);
    cxxprobe_error_free(request.error);
    cxxprobe_events_free(events);
}

static void ask(CxxprobeProgram *program, const char *spec, Cut *cut)
{
    uint64_t address = 0;
    resolve(program, spec, cut, &address);
    CxxprobeError *error = NULL;
    conclude(cut, "prepare", cxxprobe_frames_prepare(program, &address, 1, &error), &error);
    conclude(cut, "frames", cxxprobe_frames_at(program, address, &error), &error);
    g_autofree char *point = g_strndup(spec, strcspn(spec, " "));
    CxxprobeVariableList *variables = cxxprobe_variables_list(program, point, NULL, &error);
    conclude(cut, "variables", variables, &error);
    cxxprobe_variable_list_free(variables);
    CxxprobeExcerptList *source = cxxprobe_source_list(program, point, NULL, &error);
    conclude(cut, "source", source, &error);
    cxxprobe_excerpt_list_free(source);
    CxxprobeFunctionList *functions = cxxprobe_functions_list(program, NULL, &error);
    conclude(cut, "functions", functions, &error);
    cxxprobe_function_list_free(functions);
    conclude(cut, "index", cxxprobe_cache_build(program, &error), &error);
    resolve(program, spec, cut, &address);
}

static void leave_by_own_handler(int number G_GNUC_UNUSED, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    _exit(info->si_code == BUS_ADRERR ? 42 : 1);
}

static int fault(const char *path, bool has_handler)
{
    struct sigaction own = {.sa_sigaction = leave_by_own_handler, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, has_handler ? &own : &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    CxxprobeProgram *program = cxxprobe_program_open(path, NULL, NULL);
    const volatile char *past_the_end = mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    int status = program ? *past_the_end : 2;
    cxxprobe_program_free(program);
    return status;
}

int main(int argc, char **argv)
{
    if (argc == 3)
        return fault(argv[1], g_str_equal(argv[2], "handler"));
    if (argc != 6)
        errx(2, "usage: shrink PROGRAM SPEC FILE LENGTH STEP");
    Cut cut = {argv[3], g_ascii_strtoll(argv[4], NULL, 10), g_ascii_strtoll(argv[5], NULL, 10)};
    CxxprobeProgramOptions options = {.size = sizeof options,
                                      .listener = {.note = step_at_note, .data = &cut, .wants_trace = true}};
    CxxprobeError *error = NULL;
    CxxprobeProgram *program = cxxprobe_program_open(argv[1], &options, &error);
    conclude(&cut, "open", program, &error);
    if (program)
        ask(program, argv[2], &cut);
    cxxprobe_program_free(program);
    return 0;
}
