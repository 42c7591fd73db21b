/* Split DWARF. The input stands beside a program of the seeds, as its .dwp and as its .dwo. */
#include "support/support.h"
#include <err.h>
#include <unistd.h>

static void link_seed(const char *name, const char *input)
{
    g_autofree char *seed = g_build_filename(g_getenv("FUZZ_SEEDS"), "skeletons", name, NULL);
    g_autofree char *package = g_strconcat(name, ".dwp", NULL);
    g_autofree char *object = g_strconcat(name, ".dwo", NULL);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    /* An earlier run may have left links to its own input. */
    unlink(package);
    unlink(object);
    if (!g_file_get_contents(seed, &bytes, &size, NULL) || !g_file_set_contents(name, bytes, (gssize)size, NULL) ||
        symlink(input, package) != 0 || symlink(input, object) != 0)
        err(2, "%s", seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Only the program that it was built with has the input's id. */
    const char *skeleton = memmem(data, size, ".debug_loclists", strlen(".debug_loclists")) ? "clang5" : "gcc4";
    const char *input = fuzz_write_input(data, size);
    g_autofree char *object = g_strconcat(skeleton, ".dwo", NULL), *linked = g_file_read_link(object, NULL);
    if (g_strcmp0(linked, input) != 0)
        link_seed(skeleton, input);
    g_autoptr(CxxprobeProgram) program = fuzz_open_path(skeleton);
    g_assert(program);
    fuzz_question_program(program, fuzz_question_of(data, size));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size G_GNUC_UNUSED, unsigned seed)
{
    static const char *const sections[] = {".debug_*", NULL};
    fuzz_mutate_question(data, size, seed);
    return seed % 8 ? fuzz_mutate_section(data, size, seed / 8, sections) : fuzz_mutate_in_place(data, size, seed / 8);
}
