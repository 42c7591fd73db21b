/* The DWARF scan, and all that reads the DIEs it finds: names, sites, types, locations and frames. */
#include "support/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(CxxprobeProgram) program = fuzz_open_program(data, size);
    if (program)
        fuzz_question_program(program, fuzz_question_of(data, size));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size G_GNUC_UNUSED, unsigned seed)
{
    static const char *const entries[] = {".debug_info", ".debug_types", NULL};
    static const char *const all[] = {".debug_*", ".text", ".eh_frame", ".note.stapsdt", NULL};
    fuzz_mutate_question(data, size, seed);
    return fuzz_mutate_section(data, size, seed / 2, seed % 2 ? entries : all);
}
