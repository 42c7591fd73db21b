/* From an address to the functions, inlined or not, that its code came from.
 *
 *     cc frames.c $(pkg-config --cflags --libs cxxprobe) -o frames
 *     ./frames ./shop 0x1432
 */
#include <cxxprobe.h>
#include <stdio.h>
#include <stdlib.h>

static void print_frame(CxxprobeProgram *program, const CxxprobeFrame *frame)
{
    const CxxprobeSymbol *symbol = frame->symbol;
    printf("%s%s at %s:%u\n", symbol ? cxxprobe_symbol_name(program, symbol, CXXPROBE_NAME_QUALIFIED) : "??",
           symbol && symbol->is_inlined ? " (inlined)" : "", frame->file ? frame->file : "??", frame->line);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: frames PROGRAM ADDRESS\n", stderr);
        return EXIT_FAILURE;
    }
    CxxprobeError *error = NULL;
    CxxprobeProgram *program = cxxprobe_program_open(argv[1], NULL, &error);
    const CxxprobeFrames *stack = program ? cxxprobe_frames_at(program, strtoull(argv[2], NULL, 16), &error) : NULL;
    for (size_t i = 0; stack && i < stack->count; i++)
        print_frame(program, &stack->frames[i]);
    if (!stack)
        fprintf(stderr, "%s\n", error->message);
    cxxprobe_error_free(error);
    cxxprobe_program_free(program);
    return stack ? EXIT_SUCCESS : EXIT_FAILURE;
}
