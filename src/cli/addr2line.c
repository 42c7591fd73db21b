/* `cxxprobe addr2line`: GNU addr2line's answers, to arguments or through a pipe. */
#include "cli/addr2line.h"
#include "cli/commands.h"
#include <errno.h>
#include <unistd.h>

/* Input is read in pieces of this size, and no line may be longer. */
#define INPUT_BYTES (1 << 20)
#define OUTPUT_BYTES (64 << 10)

typedef struct Translator {
    const CliAddr2lineOptions *options;
    CxxprobeProgram *program;
    uint64_t section_start, section_size; /* 0 and UINT64_MAX without -j */
    int address_digits;
} Translator;

/* Hex, or SYMBOL[+OFFSET]. What is neither is address 0, whose answer tells perf that the one before has ended. */
static uint64_t parse_address(const Translator *self, const char *text)
{
    text += strspn(text, " \t");
    size_t length = strcspn(text, " \t\r+");
    const char *plus = text + length + strspn(text + length, " \t");
    bool is_hex = strspn(text, "0123456789abcdefABCDEF") == length && *plus != '+';
    if (is_hex || g_ascii_isdigit(*text))
        return g_ascii_strtoull(text, NULL, 16);

    g_autofree char *name = g_strndup(text, length);
    uint64_t address;
    if (*text == ',' || !cxxprobe_address_of_symbol(self->program, name, &address))
        return 0;
    return address - self->section_start + (*plus == '+' ? g_ascii_strtoull(plus + 1, NULL, 0) : 0);
}

static void append_function(const Translator *self, const CxxprobeSymbol *symbol, GString *out)
{
    if (!symbol)
        g_string_append(out, "??");
    else if (self->options->demangle)
        cli_append_string(out, cxxprobe_symbol_name(self->program, symbol, CXXPROBE_NAME_DEMANGLED));
    else
        cli_append_string(out, symbol->name);
    g_string_append(out, self->options->pretty ? " at " : "\n");
}

/* Never "??:0": perf 6.1 would take it for the end of the answer, and pair all later ones with the wrong address. */
static void append_position(const Translator *self, const CxxprobeFrame *frame, GString *out)
{
    if (!frame->file) {
        g_string_append(out, "??:?\n");
        return;
    }
    const char *slash = self->options->basenames ? strrchr(frame->file, '/') : NULL;
    cli_append_string(out, slash ? slash + 1 : frame->file);
    cli_append_number(g_string_append_c(out, ':'), frame->line, 10, 0, ' ');
    if (frame->discriminator && frame->line) {
        cli_append_number(g_string_append(out, " (discriminator "), frame->discriminator, 10, 0, ' ');
        g_string_append_c(out, ')');
    }
    g_string_append_c(out, '\n');
}

static void append_answer(const Translator *self, uint64_t asked, const CxxprobeFrames *answer, GString *out)
{
    const CliAddr2lineOptions *options = self->options;
    if (options->show_addresses) {
        cli_append_number(g_string_append(out, "0x"), asked, 16, self->address_digits, '0');
        g_string_append(out, options->pretty ? ": " : "\n");
    }
    if (!answer->count)
        g_string_append(out, !options->show_functions ? "??:0\n" : options->pretty ? "?? ??:0\n" : "??\n??:0\n");
    for (size_t i = 0; i < answer->count && (i == 0 || options->show_inlines); i++) {
        if (i && options->pretty)
            g_string_append(out, " (inlined by) ");
        if (options->show_functions)
            append_function(self, answer->frames[i].symbol, out);
        append_position(self, &answer->frames[i], out);
    }
}

/* @requests ends in NULL. */
static bool translate(const Translator *self, char *const *requests, CxxprobeError **error)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
    for (; *requests; requests++) {
        uint64_t address = self->section_start + parse_address(self, *requests);
        g_array_append_val(addresses, address);
    }
    if (!cxxprobe_frames_prepare(self->program, (const uint64_t *)addresses->data, addresses->len, error))
        return false;
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = 0; i < addresses->len; i++) {
        static const CxxprobeFrames nothing;
        uint64_t address = g_array_index(addresses, uint64_t, i), asked = address - self->section_start;
        const CxxprobeFrames *answer =
            asked < self->section_size ? cxxprobe_frames_at(self->program, address, error) : &nothing;
        if (!answer)
            return false;
        append_answer(self, asked, answer, out);
        if (out->len >= OUTPUT_BYTES || i + 1 == addresses->len) {
            fwrite(out->str, 1, out->len, stdout);
            g_string_truncate(out, 0);
        }
    }
    return cxxprobe_program_check(self->program, error);
}

static bool translate_lines(const Translator *self, const char *text, CxxprobeError **error)
{
    if (g_str_has_prefix(text, CLI_BYTE_ORDER_MARK))
        text += strlen(CLI_BYTE_ORDER_MARK);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    char *const blank[] = {(char *)"", NULL};
    return translate(self, *text ? lines : blank, error);
}

/* Takes all the lines that have arrived as one batch, and flushes before it waits for more: the other end of a pipe
 * may be waiting for us. */
static bool translate_input(const Translator *self, CxxprobeError **error)
{
    g_autofree char *buffer = g_malloc(INPUT_BYTES + 1);
    size_t held = 0;
    for (ssize_t count; fflush(stdout) == 0 && (count = read(STDIN_FILENO, buffer + held, INPUT_BYTES - held));) {
        if (count < 0)
            return cli_fail(error, CXXPROBE_ERROR_SYSTEM, "cannot read standard input: %s", g_strerror(errno));
        if (memchr(buffer + held, 0, count))
            return cli_fail(error, CXXPROBE_ERROR_SYNTAX, "standard input is not text: it has a NUL byte");
        char *last = memrchr(buffer + held, '\n', count);
        held += count;
        if (!last && held == INPUT_BYTES)
            return cli_fail(error, CXXPROBE_ERROR_LIMIT, "a line of input is longer than %d bytes", INPUT_BYTES);
        if (!last)
            continue;
        *last++ = '\0';
        if (!translate_lines(self, buffer, error))
            return false;
        held -= last - buffer;
        memmove(buffer, last, held);
    }
    buffer[held] = '\0';
    return !held || translate_lines(self, buffer, error);
}

static bool run(const CliAddr2lineOptions *options, CxxprobeError **error)
{
    CxxprobeProgramOptions program_options = {
        .size = sizeof program_options,
        .listener = cli_listener(CLI_NORMAL),
        .debug_file = options->debug_file,
        .symfs = options->symfs,
        .no_cache = options->no_index,
        .accept_debug_file = true,
    };
    g_autoptr(CxxprobeProgram) program = cxxprobe_program_open(options->exe, &program_options, error);
    if (!program)
        return false;
    Translator self = {.options = options,
                       .program = program,
                       .section_size = UINT64_MAX,
                       .address_digits = 2 * (int)cxxprobe_address_size(program)};
    if (options->section &&
        !cxxprobe_address_of_section(program, options->section, &self.section_start, &self.section_size))
        return cli_fail(error, CXXPROBE_ERROR_ABSENT, "%s has no section %s", options->exe, options->section);
    return options->addresses[0] ? translate(&self, options->addresses, error) : translate_input(&self, error);
}

int cli_addr2line(int argc G_GNUC_UNUSED, char **argv)
{
    g_auto(CliAddr2lineOptions) options = {0};
    if (!cli_addr2line_options_parse(&options, argv))
        return EXIT_FAILURE;
    g_autoptr(CxxprobeError) error = NULL;
    if (options.is_answered || run(&options, &error))
        return EXIT_SUCCESS;
    cli_report_error(error);
    return EXIT_FAILURE;
}
