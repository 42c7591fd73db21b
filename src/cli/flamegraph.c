#include "cli/flamegraph.h"

#include "cli/call_nodes.h"
#include "cli/flamegraph_page.h"
#include "cli/output.h"
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

enum {
    PAGE_WIDTH = 1200,
    MARGIN = 10,
    GRAPH_WIDTH = PAGE_WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 16,
    HEAD_HEIGHT = 58,
    FOOT_HEIGHT = 30,
    /* Frames with less than one in this many samples are left out, or a browser would choke on a large profile. */
    SMALLEST_SHARE = 20000,
};

#define LETTER_WIDTH 7.25
#define PAPER "#fbfbf8"

typedef struct Colour {
    const char *meaning;
    int hue, hue_spread, saturation, lightness;
} Colour;

static const Colour colours[] = {
    [CXXPROBE_CODE_USER] = {"function", 8, 24, 90, 66}, [CXXPROBE_CODE_INLINED] = {"inlined", 178, 24, 65, 68},
    [CXXPROBE_CODE_JIT] = {"JIT", 95, 30, 55, 64},      [CXXPROBE_CODE_KERNEL] = {"kernel", 44, 12, 85, 60},
    [CXXPROBE_CODE_NONE] = {NULL, 0, 1, 0, 80},
};

typedef struct Box {
    const CxxprobeCallNode *node;
    uint64_t start; /* in samples */
    int depth;
} Box;

typedef struct Page {
    GString *svg;
    const char *unit;
    uint64_t samples;
    int height;
} Page;

/* Parents come before their children, and left before right. */
static GArray *lay_out(const CxxprobeCallNode *root)
{
    GArray *boxes = g_array_new(false, false, sizeof(Box));
    for (Box box = {.node = root}; box.node;) {
        bool is_shown = box.node->total.samples >= root->total.samples / SMALLEST_SHARE;
        if (is_shown)
            g_array_append_val(boxes, box);
        if (is_shown && box.node->child) {
            box = (Box){box.node->child, box.start, box.depth + 1};
            continue;
        }
        box.start += box.node->total.samples;
        for (; box.node->parent && !box.node->next; box.depth--) {
            box.node = box.node->parent;
            box.start += box.node->self.samples;
        }
        box.node = box.node->next;
    }
    return boxes;
}

/* Valid UTF-8 without the characters that XML forbids. */
static char *printable(const char *text)
{
    GString *out = g_string_new(NULL);
    cli_append_string(out, text);
    g_string_replace(out, "\uFFFE", "\uFFFD", 0);
    g_string_replace(out, "\uFFFF", "\uFFFD", 0);
    return g_string_free(out, false);
}

/* Escapes each of its arguments. */
static void G_GNUC_PRINTF(2, 3) append_markup(Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page->svg, markup);
}

/* The script's fit() does the same after a zoom. */
static char *fit(const char *name, const char *brief, double room)
{
    long count = (long)(room / LETTER_WIDTH) - 1;
    if (count < 6)
        return g_strdup("");
    if (g_utf8_strlen(name, -1) <= count)
        return g_strdup(name);
    if (g_utf8_strlen(brief, -1) <= count)
        return g_strdup(brief);
    return g_strconcat("..", g_utf8_offset_to_pointer(brief, g_utf8_strlen(brief, -1) - (count - 2)), NULL);
}

static void append_rectangle(Page *page, double x, int y, double width, const Colour *colour, guint shade)
{
    g_string_append_printf(
        page->svg, "<rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"hsl(%d,%d%%,%d%%)\"/>", x, y,
        width, ROW_HEIGHT - 1, colour->hue + (int)(shade % colour->hue_spread), colour->saturation,
        colour->lightness + (int)(shade / 64 % 8));
}

static void append_box(Page *page, const Box *box)
{
    const CxxprobeCallNode *node = box->node;
    double share = page->samples ? (double)node->total.samples / (double)page->samples : 1;
    double x = MARGIN + (page->samples ? (double)box->start / (double)page->samples * GRAPH_WIDTH : 0);
    int y = page->height - FOOT_HEIGHT - (box->depth + 1) * ROW_HEIGHT;
    g_autofree char *name = printable(node->name);
    g_autofree char *brief = cxxprobe_name_without_templates(name);
    g_autofree char *label = fit(name, brief, share * GRAPH_WIDTH);
    append_markup(page, "<g data-x=\"%" PRIu64 "\" data-n=\"%" PRIu64 "\"", box->start, node->total.samples);
    if (strcmp(brief, name) != 0)
        append_markup(page, " data-brief=\"%s\"", brief);
    append_markup(page, "><title>%s (%" PRIu64 " %s, %.2f%%%s)</title>", name, node->total.samples, page->unit,
                  100 * share, node->kind == CXXPROBE_CODE_INLINED ? ", inlined" : "");
    append_rectangle(page, x, y, share * GRAPH_WIDTH, &colours[node->kind], g_str_hash(name));
    append_markup(page, "<text x=\"%.2f\" y=\"%d\">%s</text></g>\n", x + LETTER_WIDTH / 2, y + ROW_HEIGHT - 5, label);
}

static void append_legend(Page *page, unsigned kinds)
{
    double x = MARGIN;
    for (size_t kind = 0; kind < G_N_ELEMENTS(colours); kind++) {
        const Colour *colour = &colours[kind];
        if (!colour->meaning || !(kinds & 1U << kind))
            continue;
        append_rectangle(page, x, 34, ROW_HEIGHT, colour, colour->hue_spread / 2);
        append_markup(page, "<text x=\"%.0f\" y=\"45\">%s</text>\n", x + ROW_HEIGHT + 4, colour->meaning);
        x += 2.5 * ROW_HEIGHT + LETTER_WIDTH * (double)strlen(colour->meaning);
    }
}

static void append_start(Page *page)
{
    g_string_append_printf(
        page->svg,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\">\n"
        "<style>\n%s</style>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"" PAPER "\"/>\n"
        "<text id=\"details\" x=\"%d\" y=\"%d\"/>\n",
        PAGE_WIDTH, page->height, PAGE_WIDTH, page->height, cli_flamegraph_style, MARGIN, page->height - MARGIN);
}

static void append_head(Page *page, const char *title, unsigned kinds)
{
    g_autofree char *safe_title = printable(title);
    append_markup(page,
                  "<g id=\"head\"><rect width=\"100%%\" height=\"%d\" fill=\"" PAPER "\"/>\n"
                  "<text id=\"title\" x=\"%d\" y=\"24\">%s</text>\n"
                  "<text id=\"reset\" class=\"hidden\" x=\"%d\" y=\"24\">Reset zoom</text>\n"
                  "<text id=\"search\" class=\"hidden\" x=\"%d\" y=\"24\">Search</text>\n"
                  "<text id=\"matched\" x=\"%d\" y=\"45\"/>\n",
                  HEAD_HEIGHT, PAGE_WIDTH / 2, safe_title, MARGIN, PAGE_WIDTH - MARGIN, PAGE_WIDTH - MARGIN);
    append_legend(page, kinds);
    g_string_append(page->svg, "</g>\n");
}

static void append_page(Page *page, const GArray *boxes, const char *title)
{
    unsigned kinds = 0;
    for (guint i = 0; i < boxes->len; i++) {
        const Box *box = &g_array_index(boxes, Box, i);
        page->height = MAX(page->height, HEAD_HEIGHT + (box->depth + 1) * ROW_HEIGHT + FOOT_HEIGHT);
        kinds |= 1U << box->node->kind;
    }
    append_start(page);
    g_string_append_printf(page->svg, "<g id=\"frames\" data-letter=\"%.2f\">\n", LETTER_WIDTH);
    for (guint i = 0; i < boxes->len; i++)
        append_box(page, &g_array_index(boxes, Box, i));
    g_string_append(page->svg, "</g>\n");
    append_head(page, title, kinds);
    g_string_append_printf(page->svg, "<script><![CDATA[\n%s]]></script>\n</svg>\n", cli_flamegraph_script);
}

/* A file is replaced in one step. A device, a FIFO or a link such as /dev/stdout is written to. */
static bool save(const char *path, const GString *svg)
{
    if (strcmp(path, "-") == 0)
        return fwrite(svg->str, 1, svg->len, stdout) == svg->len;
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        FILE *file = fopen(path, "we");
        bool written = file && fwrite(svg->str, 1, svg->len, file) == svg->len;
        if ((file && fclose(file) != 0) || !written) {
            cli_message("cxxprobe: cannot write %s: %s", path, g_strerror(errno));
            return false;
        }
        return true;
    }
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents(path, svg->str, (gssize)svg->len, &error))
        cli_message("cxxprobe: cannot write %s: %s", path, error->message);
    return !error;
}

bool cli_write_flamegraph(const char *path, CxxprobeCallGraph *graph, const char *title, const char *unit)
{
    const CxxprobeCallNode *root = cxxprobe_call_graph_root(graph);
    g_autoptr(GArray) boxes = lay_out(root);
    g_autoptr(GString) svg = g_string_new(NULL);
    append_page(&(Page){.svg = svg, .unit = unit, .samples = root->total.samples}, boxes, title);
    return save(path, svg);
}
