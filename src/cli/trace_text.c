/* A hit as a line of text, with its values as C++ would spell them. */
#include "cli/trace_output.h"
#include <float.h>
#include <inttypes.h>

/* Beyond this, template arguments would push a frame's own name and its line off the screen. */
#define MAX_FRAME_NAME 120

/* Unlike g_string_append_printf(), it allocates nothing. */
G_GNUC_PRINTF(2, 3) static void append_numbers(GString *out, const char *format, ...)
{
    char text[64];
    va_list arguments;
    va_start(arguments, format);
    g_string_append_len(out, text, vsnprintf(text, sizeof text, format, arguments));
    va_end(arguments);
}

static void append_quoted(GString *out, char quote, const char *text, size_t length)
{
    static const char specials[] = "\n\t\r\\", letters[] = "ntr\\";
    g_string_append_c(out, quote);
    const char *plain = text;
    for (const char *at = text; at < text + length; at++) {
        const char *special = memchr(specials, *at, sizeof specials - 1);
        if (!special && *at != quote)
            continue;
        cli_append_text(out, plain, at - plain);
        g_string_append_c(out, '\\');
        g_string_append_c(out, special ? letters[special - specials] : quote);
        plain = at + 1;
    }
    cli_append_text(out, plain, text + length - plain);
    g_string_append_c(out, quote);
}

CliShortText cli_real_text(const CxxprobeDatum *datum)
{
    CliShortText result;
    bool is_float = datum->kind == CXXPROBE_DATUM_FLOAT;
    for (int digits = is_float ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, datum->real);
        if ((is_float ? strtof(result.text, NULL) : strtod(result.text, NULL)) == datum->real)
            break;
    }
    return result;
}

static void append_datum(GString *out, const CxxprobeDatum *datum)
{
    switch (datum->kind) {
    case CXXPROBE_DATUM_SIGNED:
    case CXXPROBE_DATUM_UNSIGNED:
        append_numbers(out, datum->is_signed ? "%" PRId64 : "%" PRIu64, datum->number);
        break;
    case CXXPROBE_DATUM_HEX:
        append_numbers(out, "0x%" PRIx64, datum->number);
        break;
    case CXXPROBE_DATUM_POINTER:
    case CXXPROBE_DATUM_NULL_STRING:
        if (datum->number)
            append_numbers(out, "0x%" PRIx64, datum->number);
        else
            g_string_append(out, "nullptr");
        break;
    case CXXPROBE_DATUM_BOOL:
        g_string_append(out, datum->number ? "true" : "false");
        break;
    case CXXPROBE_DATUM_CHAR:
        append_quoted(out, '\'', &(char){(char)datum->number}, 1);
        break;
    case CXXPROBE_DATUM_ENUM:
        cli_append_text(out, datum->text, datum->length);
        break;
    case CXXPROBE_DATUM_FLOAT:
    case CXXPROBE_DATUM_DOUBLE:
        g_string_append(out, cli_real_text(datum).text);
        break;
    case CXXPROBE_DATUM_STRING:
        append_quoted(out, '"', datum->text, datum->length);
        g_string_append(out, datum->is_cut ? "..." : "");
        break;
    case CXXPROBE_DATUM_ARRAY:
        for (size_t i = 0; i < datum->length; i++)
            append_datum(g_string_append(out, i ? ", " : "{"), &datum->elements[i]);
        g_string_append(out, datum->is_cut ? ", ...}" : "}");
        break;
    case CXXPROBE_DATUM_UNREADABLE:
        g_string_append(out, "<unreadable>");
        break;
    case CXXPROBE_DATUM_ABSENT:
        g_string_append(out, "<optimized out>");
        break;
    }
}

static void append_frame(GString *out, const CxxprobeStackFrame *frame)
{
    const char *name = frame->function ? frame->function : "[unknown]";
    g_autofree char *brief = strlen(name) > MAX_FRAME_NAME ? cxxprobe_name_without_templates(name) : NULL;
    cli_append_string(g_string_append(out, "        "), brief ? brief : name);
    if (frame->file) {
        const char *slash = strrchr(frame->file, '/');
        cli_append_string(g_string_append(out, " at "), slash ? slash + 1 : frame->file);
        append_numbers(out, ":%" PRIu32, frame->line);
    } else if (frame->module_name) {
        cli_append_string(g_string_append(out, " in "), frame->module_name);
        append_numbers(out, "+0x%" PRIx64, frame->address);
    }
    g_string_append(out, frame->kind == CXXPROBE_CODE_INLINED ? " (inlined)\n" : "\n");
}

void cli_append_hit_text(GString *out, const CxxprobeHit *hit, uint64_t start_ns)
{
    uint64_t time = hit->time_ns - MIN(start_ns, hit->time_ns);
    append_numbers(out, "%3" PRIu64 ".%06" PRIu64 " ", time / CLI_NANOSECONDS, time % CLI_NANOSECONDS / 1000);
    cli_append_string(out, hit->thread_name);
    append_numbers(out, "/%d ", hit->tid);
    cli_append_string(out, hit->traced->label);
    for (size_t i = 0; i < hit->value_count; i++) {
        g_string_append_c(out, ' ');
        cli_append_string(out, hit->values[i].name);
        g_string_append_c(out, '=');
        append_datum(out, &hit->values[i]);
    }
    g_string_append_c(out, '\n');
    for (size_t i = 0; hit->stack && i < hit->stack->count; i++)
        append_frame(out, hit->stack->frames[i]);
    if (hit->stack && hit->stack->is_cut)
        g_string_append(out, "        ...\n");
}
