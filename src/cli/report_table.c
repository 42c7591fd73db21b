#include "cli/report_table.h"

#include "cli/call_nodes.h"
#include "cli/output.h"
#include <inttypes.h>

/* A longer cell sticks out. One template's name would otherwise pad every row to thousands of columns. */
#define MAX_COLUMN_WIDTH 120
#define PERCENT_WIDTH 8
#define COUNT_WIDTH 12
#define MAX_COLUMNS (4 + CXXPROBE_KEY_COUNT)

static const char *const key_titles[] = {
    [CXXPROBE_KEY_COMMAND] = "Command",
    [CXXPROBE_KEY_THREAD] = "    Pid:Command",
    [CXXPROBE_KEY_CPU] = "CPU",
    [CXXPROBE_KEY_MODULE] = "Shared Object",
    [CXXPROBE_KEY_FUNCTION] = "Symbol",
    [CXXPROBE_KEY_SOURCE_LINE] = "Source:Line",
    [CXXPROBE_KEY_SOURCE_FILE] = "Source File",
};

typedef struct Column {
    const char *title;
    size_t width;
} Column;

typedef struct Table {
    const CliTableStyle *style;
    const CxxprobeReportTable *data;
    size_t row_count; /* of those that are shown */
    Column columns[MAX_COLUMNS];
    size_t number_count, column_count; /* the numbers come first */
} Table;

static void add_column(Table *self, const char *title, size_t width)
{
    self->columns[self->column_count++] = (Column){title, MAX(width, strlen(title))};
}

static void add_columns(Table *self)
{
    const CliTableStyle *style = self->style;
    add_column(self, style->with_children ? "Children" : "Overhead", PERCENT_WIDTH);
    if (style->with_children)
        add_column(self, "Self", PERCENT_WIDTH);
    if (style->shows_samples)
        add_column(self, "Samples", COUNT_WIDTH);
    if (style->shows_periods)
        add_column(self, "Period", COUNT_WIDTH);
    self->number_count = self->column_count;
    for (size_t i = 0; i < style->key_count; i++) {
        size_t width = 0;
        for (size_t row = 0; row < self->row_count; row++)
            width = MAX(width, strnlen(self->data->rows[row]->cells[style->keys[i]], MAX_COLUMN_WIDTH));
        add_column(self, key_titles[style->keys[i]], width);
    }
}

static void print_cell(const Table *self, size_t column, const char *text)
{
    const char *separator = self->style->separator;
    int padding = MAX((int)self->columns[column].width - (int)strlen(text), 0);
    bool is_number = column < self->number_count;
    if (column > 0)
        fputs(separator ? separator : "  ", stdout);
    if (is_number)
        printf("%*s", padding, "");
    /* As in perf, a separator inside a cell becomes a dot. */
    g_autofree char *cell = g_strdup(text);
    cli_put_text(stdout, separator && !is_number ? g_strdelimit(cell, (char[]){separator[0], 0}, '.') : cell);
    if (!is_number && column + 1 < self->column_count)
        printf("%*s", padding, "");
}

/* 12345 is "12K". */
static void print_rounded(uint64_t number)
{
    const char *unit = " KMG";
    for (; number > 1000 && unit[1]; unit++)
        number /= 1000;
    printf("%" PRIu64 "%c", number, *unit);
}

static void print_head(const Table *self, const char *event)
{
    fputs("# Samples: ", stdout);
    print_rounded(self->data->total.samples);
    fputs(" of event '", stdout);
    cli_put_text(stdout, event);
    printf("'\n# Event count (approx.): %" PRIu64 "\n#\n# ", self->data->total.period);
    for (size_t i = 0; i < self->column_count; i++)
        print_cell(self, i, self->columns[i].title);
    putchar('\n');
    if (self->style->separator)
        return;
    fputs("# ", stdout);
    for (size_t i = 0; i < self->column_count; i++) {
        g_autofree char *dots = g_strnfill(self->columns[i].width, '.');
        print_cell(self, i, dots);
    }
    fputs("\n#\n", stdout);
}

static void G_GNUC_PRINTF(3, 4) print_number(const Table *self, size_t column, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* Between separators, perf sets numbers to the left. */
    g_autofree char *cell =
        self->style->separator ? g_strdup_printf(" %-*s", (int)self->columns[column].width - 1, text) : NULL;
    print_cell(self, column, cell ? cell : text);
}

static void print_row(const Table *self, const CxxprobeReportRow *row)
{
    const CliTableStyle *style = self->style;
    size_t column = 0;
    fputs(style->separator ? "" : "  ", stdout);
    if (style->with_children)
        print_number(self, column++, "%.2f%%", cli_percent(row->total.period, self->data->total.period));
    print_number(self, column++, "%.2f%%", cli_percent(row->self.period, self->data->total.period));
    if (style->shows_samples)
        print_number(self, column++, "%" PRIu64, row->self.samples);
    if (style->shows_periods)
        print_number(self, column++, "%" PRIu64, row->self.period);
    for (size_t i = 0; i < style->key_count; i++)
        print_cell(self, column++, row->cells[style->keys[i]]);
    putchar('\n');
}

/* When the symbol is the first column, perf does not repeat it at the top of the graph. */
static bool repeats_row(const CliTableStyle *style, const CxxprobeReportRow *row, const CxxprobeCallNode *first)
{
    if (style->keys[0] != CXXPROBE_KEY_FUNCTION || !first)
        return false;
    g_autofree char *name = g_strconcat(first->name, first->kind == CXXPROBE_CODE_INLINED ? " (inlined)" : "", NULL);
    return strcmp(row->cells[CXXPROBE_KEY_FUNCTION] + strlen("[.] "), name) == 0;
}

static void print_row_graph(const Table *self, const CxxprobeReport *report, const CxxprobeReportRow *row)
{
    const CliGraphStyle *style = &self->style->graph;
    uint64_t period = self->data->total.period;
    /* A fractal's shares are those of the parent, so a branch of any weight may be shown. */
    uint64_t least = style->type == CLI_GRAPH_FRACTAL ? 0 : (uint64_t)((long double)period * style->min_percent / 100);
    if (style->type == CLI_GRAPH_NONE || row->total.period < least)
        return;
    g_autoptr(CxxprobeCallGraph) graph = cxxprobe_report_graph(report, row, least);
    const CxxprobeCallNode *root = cxxprobe_call_graph_root(graph);
    cli_print_graph(style, root, period, repeats_row(self->style, row, root->child));
}

bool cli_print_table(const CliTableStyle *style, CxxprobeReport *report, const CxxprobeRecordedEvent *event)
{
    const CxxprobeReportTable *data = cxxprobe_report_table(report, event);
    if (data->total.samples == 0)
        return false;
    Table table = {.style = style, .data = data};
    while (table.row_count < data->row_count &&
           cli_percent(data->rows[table.row_count]->total.period, data->total.period) >= style->min_percent)
        table.row_count++;
    add_columns(&table);
    if (!style->is_quiet)
        print_head(&table, event->name);
    for (size_t i = 0; i < table.row_count && !ferror(stdout); i++) {
        print_row(&table, data->rows[i]);
        if (event->has_chain)
            print_row_graph(&table, report, data->rows[i]);
    }
    fputs("\n\n", stdout);
    return true;
}
