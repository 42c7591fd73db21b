/* Prints each distinct symbol that the library gives for the addresses on standard input, once.
 * usage: frame_symbols PROGRAM <ADDRESSES */
#include <cxxprobe.h>
#include <err.h>
#include <glib.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    CxxprobeProgram *program = argc == 2 ? cxxprobe_program_open(argv[1], NULL, NULL) : NULL;
    if (!program)
        errx(2, "usage: frame_symbols PROGRAM <ADDRESSES");
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        uint64_t address = strtoull(line, NULL, 16);
        const CxxprobeFrames *answer = cxxprobe_frames_at(program, address, NULL);
        if (!answer || answer != cxxprobe_frames_at(program, address, NULL))
            errx(1, "no answer, or one that is not remembered, for %s", line);
        for (size_t i = 0; i < answer->count; i++) {
            const CxxprobeSymbol *symbol = answer->frames[i].symbol;
            if (symbol && g_hash_table_add(seen, (void *)symbol))
                printf("%s %s\n", symbol->is_inlined ? "inlined" : "real",
                       cxxprobe_symbol_name(program, symbol, CXXPROBE_NAME_QUALIFIED));
        }
    }
    cxxprobe_program_free(program);
    return 0;
}
