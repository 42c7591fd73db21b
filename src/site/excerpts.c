#include "site/excerpts.h"
#include "base/error.h"
#include "base/note.h"
#include "name/qualified.h"
#include "site/line_hosts.h"
#include "site/source_text.h"

enum {
    MAX_TOLD_LINES = 200, /* in the message for a source that is missing */
};

typedef struct Excerpts {
    CxxprobeExcerptList shown;
    GArray *all; /* CxxprobeExcerpt */
    GStringChunk *strings;
} Excerpts;

typedef struct Search {
    CxpFindings *findings;
    const CxpLineRange *range;
    Excerpts *excerpts;
    GPtrArray *failures; /* GError: why a function or a file has no excerpt */
} Search;

static void clear_excerpt(void *excerpt)
{
    g_free((void *)((CxxprobeExcerpt *)excerpt)->lines);
}

void cxp_excerpts_free(CxxprobeExcerptList *list)
{
    Excerpts *self = (Excerpts *)list;
    if (!self)
        return;
    g_array_unref(self->all);
    g_string_chunk_free(self->strings);
    g_free(self);
}

static int by_number(const void *a, const void *b)
{
    return cxp_compare(GPOINTER_TO_UINT(a), GPOINTER_TO_UINT(b));
}

/* Without the text, its failure still tells which lines of @shown have code, counted from @origin. */
static CxpSourceText *read_text(const Search *search, CxpUnit *unit, CxpLineSet shown, GHashTable *coded,
                                uint32_t origin)
{
    g_autoptr(GError) failure = NULL;
    const CxpFindings *findings = search->findings;
    CxpSourceText *text = cxp_source_text_read(
        findings->program, (CxpSourceFile){shown.file, unit, findings->options->source_dir}, &failure);
    if (text)
        return text;
    g_autoptr(GList) numbers = g_list_sort(g_hash_table_get_keys(coded), by_number);
    g_autoptr(GString) message = g_string_new(failure->message);
    unsigned told = 0;
    for (const GList *each = numbers; each && told <= MAX_TOLD_LINES; each = each->next) {
        if (!cxp_line_set_has(&shown, shown.file, GPOINTER_TO_UINT(each->data)))
            continue;
        if (told == 0)
            g_string_append(message, "\nThese lines can be probed:");
        if (told++ < MAX_TOLD_LINES)
            g_string_append_printf(message, " %u", GPOINTER_TO_UINT(each->data) - origin);
        else
            g_string_append(message, " ...");
    }
    g_ptr_array_add(search->failures, g_error_new_literal(CXP_ERROR, failure->code, message->str));
    return NULL;
}

/* @excerpt has its function. @coded holds the numbers of the lines that have code. */
static void add_excerpt(const Search *search, CxxprobeExcerpt excerpt, const CxpSourceText *text, CxpLineSet shown,
                        GHashTable *coded)
{
    if (shown.first > text->lines->len) {
        g_ptr_array_add(search->failures,
                        g_error_new(CXP_ERROR, CXXPROBE_ERROR_ABSENT, "%s has only %u lines, so there is no line %u.",
                                    text->path, text->lines->len, shown.first));
        return;
    }
    GStringChunk *strings = search->excerpts->strings;
    excerpt.file = g_string_chunk_insert(strings, shown.file);
    excerpt.found_at = g_string_chunk_insert(strings, text->path);
    excerpt.line_count = MIN(shown.last, text->lines->len) - shown.first + 1;
    CxxprobeSourceLine *lines = g_new(CxxprobeSourceLine, excerpt.line_count);
    for (uint32_t i = 0, number = shown.first; i < excerpt.line_count; i++, number++)
        lines[i] = (CxxprobeSourceLine){g_string_chunk_insert(strings, text->lines->pdata[number - 1]), number,
                                        g_hash_table_contains(coded, GUINT_TO_POINTER(number))};
    excerpt.lines = lines;
    g_array_append_val(search->excerpts->all, excerpt);
}

/* Raises *@last to the last of them. */
static bool find_coded_lines(CxpFindings *findings, const CxpWritten *written, GHashTable *coded, uint32_t *last,
                             GError **error)
{
    CxpLineSet lines = {written->defined.file, written->defined.line, CXP_LAST_LINE, .only = NULL};
    for (guint i = 0; i < written->hosts->len; i++) {
        g_autoptr(CxpHostLines) host = cxp_host_lines_new(findings, written->hosts->pdata[i], error);
        if (!host)
            return false;
        g_autoptr(GArray) pieces = cxp_host_lines_pieces(host, &lines);
        for (guint j = 0; j < pieces->len; j++) {
            const CxpPiece *piece = &g_array_index(pieces, CxpPiece, j);
            if (!cxp_host_lines_is_of(host, piece->copy, written->function))
                continue;
            g_hash_table_add(coded, GUINT_TO_POINTER(piece->line));
            *last = MAX(*last, piece->line);
        }
    }
    return true;
}

static bool add_function(const Search *search, const CxpWritten *written, GError **error)
{
    uint32_t origin = written->defined.line, last_coded = origin;
    g_autoptr(GHashTable) coded = g_hash_table_new(NULL, NULL);
    g_hash_table_add(coded, GUINT_TO_POINTER(origin));
    if (!find_coded_lines(search->findings, written, coded, &last_coded, error))
        return false;
    CxpLineSet shown = {written->defined.file, cxp_line_below(origin, search->range->first),
                        cxp_line_below(origin, search->range->last), .only = NULL};
    g_autoptr(CxpSourceText) text = read_text(search, written->unit, shown, coded, origin);
    if (!text)
        return true;
    if (search->range->last == CXP_LAST_LINE)
        shown.last = MAX(shown.first, cxp_source_text_closing_line(text, origin, last_coded));
    const CxpPattern *pattern = search->range->function;
    g_autofree char *name = cxp_name_without_templates(written->function->signature);
    GStringChunk *strings = search->excerpts->strings;
    CxxprobeExcerpt excerpt = {
        g_string_chunk_insert(strings, cxp_pattern_is_glob(pattern) ? name : cxp_pattern_text(pattern)),
        g_string_chunk_insert(strings, written->function->signature), .function_line = origin};
    add_excerpt(search, excerpt, text, shown, coded);
    return true;
}

static bool add_functions(const Search *search, GError **error)
{
    const CxpLineRange *range = search->range;
    const CxpMatches *matches = cxp_findings_match(search->findings, range->function, range->source, error);
    g_autoptr(GArray) all =
        matches ? cxp_line_hosts_of_functions(search->findings->program, range->function, matches, error) : NULL;
    for (guint i = 0; all && i < all->len; i++)
        if (!add_function(search, &g_array_index(all, CxpWritten, i), error))
            return false;
    return all;
}

static bool add_files(const Search *search, GError **error)
{
    CxpProgram *program = search->findings->program;
    g_autoptr(GArray) uses = cxp_line_hosts_find_files(program, search->range->source, error);
    for (guint i = 0; uses && i < uses->len; i++) {
        const CxpSourceUse *use = &g_array_index(uses, CxpSourceUse, i);
        if (i > 0 && use->path == use[-1].path)
            continue;
        CxpLineSet shown = {use->path, MAX(search->range->first, 1), MAX(search->range->last, 1), .with_heads = true};
        g_autoptr(GHashTable) coded = cxp_line_hosts_coded_lines(program, uses, &shown, error);
        if (!coded)
            return false;
        g_autoptr(CxpSourceText) text = read_text(search, use->unit, shown, coded, 0);
        if (text)
            add_excerpt(search, (CxxprobeExcerpt){0}, text, shown, coded);
    }
    return uses;
}

/* One source that is missing does not hide the others. */
static bool report_failures(const Search *search, GError **error)
{
    if (search->excerpts->all->len == 0) {
        g_propagate_error(error, g_ptr_array_steal_index(search->failures, 0));
        return false;
    }
    for (guint i = 0; i < search->failures->len; i++)
        cxp_note(cxp_program_listener(search->findings->program), CXXPROBE_NOTE_WARNING, "%s",
                 ((const GError *)search->failures->pdata[i])->message);
    return true;
}

CxxprobeExcerptList *cxp_excerpts_find(CxpProgram *program, const CxpLineRange *range, const char *source_dir,
                                       GError **error)
{
    CxpSiteOptions options = {.source_dir = source_dir};
    g_auto(CxpFindings) findings = {0};
    if (!cxp_findings_init(&findings, program, &options, error))
        return NULL;
    Excerpts *self = g_new(Excerpts, 1);
    *self = (Excerpts){.all = g_array_new(false, false, sizeof(CxxprobeExcerpt)), .strings = g_string_chunk_new(4096)};
    g_array_set_clear_func(self->all, clear_excerpt);
    g_autoptr(GPtrArray) failures = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    Search search = {&findings, range, self, failures};
    if (!(range->function ? add_functions : add_files)(&search, error) || !report_failures(&search, error)) {
        cxp_excerpts_free(&self->shown);
        return NULL;
    }
    self->shown = (CxxprobeExcerptList){(const CxxprobeExcerpt *)self->all->data, self->all->len};
    return &self->shown;
}
