#include "site/line_sites.h"
#include "base/error.h"
#include "name/glob.h"
#include "name/qualified.h"
#include "site/copy_starts.h"
#include "site/entry.h"
#include "site/line_hosts.h"
#include "site/line_loops.h"
#include "site/line_starts.h"
#include "site/placement.h"
#include "site/shared_code.h"
#include "site/source_text.h"

typedef struct Search {
    CxpFindings *findings;
    const CxpSpec *spec;
    CxpLineSet lines;
    const CxpFunction *function; /* the one that the lines must be of, or NULL */
    GPtrArray *heads;            /* CxpInstance: copies of functions that are declared on one of the lines */
    bool has_text;               /* some line of the source matches the pattern */
} Search;

static bool is_wanted(const Search *search, CxpHostLines *host, uint32_t copy)
{
    if (copy != 0 && search->findings->options->no_inlines)
        return false;
    return !search->function || cxp_host_lines_is_of(host, copy, search->function);
}

static void place(const Search *search, CxpHostLines *host, uint32_t line, const CxpLineStart *start)
{
    const CxpInstance *instance = cxp_host_lines_instance(host, start->copy);
    CxpFlow *flow = host->flow;
    CxpSite site = cxp_site_meant(CXP_SITE_LINE, instance, flow->instructions[start->instruction].addr);
    site.position = (CxpPosition){search->lines.file, line, 0};
    /* There the line may have run, but not yet the prologue. */
    site.at_entry = start->copy == 0 && start->instruction == flow->entry && !host->marks_statements;
    cxp_line_start_place(host, start, site);
}

static int by_function(const void *first, const void *second, void *host)
{
    const CxpPiece *a = first, *b = second;
    if (a->line != b->line)
        return cxp_compare(a->line, b->line);
    int order = cxp_compare(cxp_host_lines_copy(host, a->copy)->declared.line,
                            cxp_host_lines_copy(host, b->copy)->declared.line);
    return order ? order : (a->statement == UINT32_MAX) - (b->statement == UINT32_MAX);
}

typedef struct Approach {
    const CxpHostLines *host;
    const CxpPiece *piece;
    bool is_from_below;
} Approach;

static bool find_line_before(void *data, uint32_t index)
{
    Approach *approach = data;
    CxpPosition position = cxp_host_lines_position_in(approach->host, index, approach->piece->copy);
    if (!position.line || position.line == approach->piece->line)
        return true;
    approach->is_from_below |= position.line > approach->piece->line;
    return false;
}

/* A line that branches, and that a later line leads to, is the head of a loop. */
static const char *caveat_of_code(const CxpHostLines *host, const CxpPiece *pieces, size_t count)
{
    if (host->marks_statements)
        return "the compiler marks no statement on it, so its code may have been merged with another line's";
    Approach approach = {host, pieces, false};
    for (; host->is_optimised && approach.piece < pieces + count && !approach.is_from_below; approach.piece++) {
        uint32_t index = approach.piece->instruction;
        if (host->flow->instructions[index].control == CXP_CONTROL_BRANCH && host->innermost[index] == pieces->copy)
            cxp_flow_walk(host->flow, index, CXP_BACKWARD, find_line_before, &approach);
    }
    return approach.is_from_below ? CXP_CAVEAT_LOOP_HEAD : NULL;
}

/* @pieces are of one line in one function: its statements, and then the instructions of each copy. */
static void find_starts(const CxpHostLines *host, const CxpPiece *pieces, size_t count, GArray *starts)
{
    size_t statements = 0;
    while (statements < count && pieces[statements].statement != UINT32_MAX)
        statements++;
    if (statements) {
        cxp_line_starts_by_statements(host, pieces, statements, starts);
        return;
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && pieces[end].copy == pieces[first].copy)
            end++;
        guint known = starts->len;
        cxp_line_starts_by_code(host, &pieces[first], end - first, false, starts);
        const char *caveat = caveat_of_code(host, &pieces[first], end - first);
        for (guint i = known; caveat && i < starts->len; i++)
            g_array_index(starts, CxpLineStart, i).caveat = caveat;
    }
    if (starts->len && cxp_line_may_be_hidden(host, pieces, count))
        g_array_index(starts, CxpLineStart, 0).caveat =
            "another copy of its function seems to run it with no code of its own";
}

static void drop_leftovers(const CxpHostLines *host, GArray *pieces)
{
    g_autoptr(CxpCopyStarts) finder = cxp_copy_starts_new(host);
    for (guint i = pieces->len; i-- > 0;) {
        uint32_t statement = g_array_index(pieces, CxpPiece, i).statement;
        if (statement != UINT32_MAX && cxp_copy_starts_is_leftover(finder, statement))
            g_array_remove_index(pieces, i);
    }
}

static void add_lines(const Search *search, CxpHostLines *host)
{
    g_autoptr(GArray) sorted = cxp_host_lines_pieces(host, &search->lines);
    drop_leftovers(host, sorted);
    g_array_sort_with_data(sorted, by_function, host);
    const CxpPiece *pieces = (const CxpPiece *)sorted->data;
    for (size_t first = 0, end = 0; first < sorted->len; first = end) {
        uint32_t line = pieces[first].line;
        CxpPosition declared = cxp_host_lines_copy(host, pieces[first].copy)->declared;
        while (end < sorted->len && pieces[end].line == line &&
               cxp_host_lines_copy(host, pieces[end].copy)->declared.line == declared.line)
            end++;
        if (declared.line == line && declared.file == search->lines.file)
            continue;
        g_autoptr(GArray) starts = g_array_new(false, false, sizeof(CxpLineStart));
        find_starts(host, &pieces[first], end - first, starts);
        cxp_line_loops_check(host, &pieces[first], end - first, starts);
        if (starts->len > 1 && pieces[first].copy == 0 && cxp_host_lines_is_coroutine(host))
            g_array_index(starts, CxpLineStart, 0).caveat =
                "if it suspends the coroutine, each resumption is a hit too";
        for (guint i = 0; i < starts->len; i++)
            if (is_wanted(search, host, g_array_index(starts, CxpLineStart, i).copy))
                place(search, host, line, &g_array_index(starts, CxpLineStart, i));
    }
}

static void add_heads(const Search *search, CxpHostLines *host)
{
    for (uint32_t i = 0; i < host->copies->len; i++) {
        const CxpCopy *copy = cxp_host_lines_copy(host, i);
        if (cxp_line_set_has(&search->lines, copy->declared.file, copy->declared.line) && is_wanted(search, host, i))
            g_ptr_array_add(search->heads, (void *)cxp_host_lines_instance(host, i));
    }
}

static bool search_hosts(const Search *search, const GPtrArray *hosts, GError **error)
{
    for (guint i = 0; i < hosts->len; i++) {
        g_autoptr(CxpHostLines) host = cxp_host_lines_new(search->findings, hosts->pdata[i], error);
        if (!host)
            return false;
        guint first = search->findings->sites->len;
        add_lines(search, host);
        cxp_place_apart(search->findings, host->flow, first);
        add_heads(search, host);
    }
    return true;
}

static char *without_space(const char *text)
{
    GString *kept = g_string_new(NULL);
    for (; *text; text++)
        if (!g_ascii_isspace(*text))
            g_string_append_c(kept, *text);
    return g_string_free(kept, false);
}

/* Narrows the lines to those that match the spec's pattern. */
static bool match_text(Search *search, CxpUnit *unit, GHashTable *only, GError **error)
{
    CxpFindings *findings = search->findings;
    g_autoptr(CxpSourceText) text = cxp_source_text_read(
        findings->program, (CxpSourceFile){search->lines.file, unit, findings->options->source_dir}, error);
    if (!text)
        return false;
    g_autofree char *pattern = without_space(search->spec->line_pattern);
    for (uint32_t line = MAX(search->lines.first, 1); line <= text->lines->len; line++) {
        g_autofree char *bare = without_space(text->lines->pdata[line - 1]);
        if (cxp_glob_matches(pattern, bare))
            g_hash_table_add(only, GUINT_TO_POINTER(line));
    }
    search->lines.last = text->lines->len;
    search->lines.only = only;
    search->has_text |= g_hash_table_size(only) > 0;
    return true;
}

static bool search_function(Search *search, const CxpWritten *written, GError **error)
{
    uint32_t line = cxp_line_below(written->defined.line, search->spec->line);
    search->lines = (CxpLineSet){written->defined.file, line, line, .only = NULL};
    search->function = written->function;
    g_autoptr(GHashTable) only = g_hash_table_new(NULL, NULL);
    return (!search->spec->line_pattern || match_text(search, written->unit, only, error)) &&
           search_hosts(search, written->hosts, error);
}

static bool search_functions(Search *search, const CxpMatches *matches, GError **error)
{
    g_autoptr(GArray) all =
        cxp_line_hosts_of_functions(search->findings->program, search->spec->function, matches, error);
    for (guint i = 0; all && i < all->len; i++)
        if (!search_function(search, &g_array_index(all, CxpWritten, i), error))
            return false;
    return all;
}

static bool search_file(Search *search, const GArray *uses, const CxpSourceUse *use, GError **error)
{
    search->lines = (CxpLineSet){use->path, search->spec->line, search->spec->line, .only = NULL};
    g_autoptr(GHashTable) only = g_hash_table_new(NULL, NULL);
    if (search->spec->line_pattern && !match_text(search, use->unit, only, error))
        return false;
    g_autoptr(GPtrArray) hosts = cxp_line_hosts_of_lines(search->findings, uses, &search->lines, error);
    if (hosts && hosts->len == 0) {
        search->lines.with_heads = true;
        g_ptr_array_unref(hosts);
        hosts = cxp_line_hosts_of_lines(search->findings, uses, &search->lines, error);
    }
    return hosts && search_hosts(search, hosts, error);
}

static bool search_files(Search *search, GError **error)
{
    g_autoptr(GArray) uses = cxp_line_hosts_find_files(search->findings->program, search->spec->source, error);
    if (!uses)
        return false;
    const CxpSourceUse *all = (const CxpSourceUse *)uses->data;
    for (guint i = 0; i < uses->len; i++)
        if ((i == 0 || all[i].path != all[i - 1].path) && !search_file(search, uses, &all[i], error))
            return false;
    return true;
}

/* A function's first line runs once for each call, so it has the function's entries. */
static bool add_entries(CxpFindings *findings, const CxpInstance *head, GError **error)
{
    g_autofree char *name = cxp_name_without_templates(head->function->name);
    g_autoptr(CxpPattern) pattern = cxp_pattern_new(name, error);
    const CxpMatches *matches = pattern ? cxp_findings_match(findings, pattern, NULL, error) : NULL;
    if (!matches)
        return false;
    g_autoptr(GPtrArray) instances = g_ptr_array_new();
    for (guint i = 0; i < matches->instances->len; i++) {
        CxpInstance *instance = matches->instances->pdata[i];
        if (strcmp(instance->function->source_id, head->function->source_id) == 0)
            g_ptr_array_add(instances, instance);
    }
    guint first = findings->sites->len;
    if (!cxp_entries_find(findings, instances, error))
        return false;
    for (guint i = first; i < findings->sites->len; i++)
        g_array_index(findings->sites, CxpSite, i).kind = CXP_SITE_LINE;
    return true;
}

static bool fail_no_code(const Search *search, GError **error)
{
    const CxpSpec *spec = search->spec;
    if (spec->line_pattern && !search->has_text)
        return cxp_fail(error, CXXPROBE_ERROR_ABSENT,
                        "Probe point '%s' not found: no line matches. The pattern must match a whole line, so put * "
                        "around a part of one.",
                        spec->point);
    /* Whoever types a line of the file after a function's name has gone past the declaration twice. */
    uint32_t declared = search->lines.first - spec->line;
    if (spec->kind == CXP_POINT_FUNCTION_LINE && spec->line >= declared) {
        g_autofree char *file = g_path_get_basename(search->lines.file);
        return cxp_fail(error, CXXPROBE_ERROR_ABSENT,
                        "Probe point '%s' not found: the function has no code for that line, which counts from its "
                        "name on line %u. "
                        "For a line of the file, use %s:%u.",
                        spec->point, declared, file, spec->line);
    }
    return cxp_fail(error, CXXPROBE_ERROR_ABSENT,
                    "Probe point '%s' not found: the %s has no code for %s. -L %s numbers the lines that have some.",
                    spec->point, spec->function ? "function" : "program",
                    spec->line_pattern ? "a line that matches" : "that line",
                    spec->function ? cxp_pattern_text(spec->function) : spec->source);
}

bool cxp_line_sites_find(CxpFindings *findings, const CxpSpec *spec, const CxpMatches *matches, GError **error)
{
    g_autoptr(GPtrArray) heads = g_ptr_array_new();
    Search search = {.findings = findings, .spec = spec, .heads = heads};
    if (!(matches ? search_functions(&search, matches, error) : search_files(&search, error)))
        return false;
    g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < heads->len; i++) {
        const CxpInstance *head = heads->pdata[i];
        if (g_hash_table_add(done, (void *)head->function->source_id) && !add_entries(findings, head, error))
            return false;
    }
    return findings->sites->len || findings->misses->len || fail_no_code(&search, error);
}
