#include "site/self_calls.h"
#include "base/error.h"
#include "base/sort.h"
#include "base/workers.h"
#include "site/written_calls.h"
#include <dwarf.h>

enum {
    /* Larger functions are seldom of this kind, and nearly all have a loop, which costs a pass over their unit's lines.
     */
    MAX_BODY_BYTES = 2048,
    /* So many share the cost of those passes, and their rows are then quicker to read than their instructions. */
    MANY_BODIES = 1024,
};

typedef struct Body {
    const CxpInstance *instance;
    bool is_looped;
    GError *error;
} Body;

typedef struct Work {
    const CxpFindings *findings;
    CxpDwarf *dwarf;
    GArray *bodies;
} Work;

static bool jumps_back(const CxpFindings *findings, const CxpInstance *instance)
{
    g_autoptr(CxpFlow) flow = cxp_findings_decode_host(findings, instance);
    return cxp_flow_jumps_back(flow);
}

static bool is_same_place(const CxpRow *a, const CxpRow *b)
{
    return a->file == b->file && a->line == b->line && a->column == b->column;
}

/* The head of a loop has no code, as in `for (;;)`, or a second mark on its line, for the test. */
static bool may_be_loop_head(const GArray *rows, const CxpRow *mark)
{
    const CxpRow *all = (const CxpRow *)rows->data;
    bool has_code = false;
    for (const CxpRow *row = all; row < all + rows->len; row++) {
        if (row->file != mark->file || row->line != mark->line)
            continue;
        if (row->is_stmt && row->column != mark->column)
            return true;
        has_code |= row->end > row->addr;
    }
    return !has_code;
}

/* GCC marks the opening brace and the first statement at the entry, and the statement again, after a later one, where a
 * turn starts. A copy of the function that was inlined into itself has that mark too, but after one on @name_line. The
 * row that ends Clang's prologue is no mark, and nor are any in a function that has its brace twice. */
static bool repeats_first_statement(const GArray *rows, uint32_t name_line)
{
    const CxpRow *brace = (const CxpRow *)rows->data;
    if (rows->len < 3)
        return false;
    const CxpRow *first = brace + 1, *previous = first;
    if (!first->is_stmt || first->prologue_end || first->addr != brace->addr || first->file != brace->file ||
        first->line <= brace->line)
        return false;
    for (const CxpRow *row = first + 1; row < brace + rows->len; row++) {
        if (!row->is_stmt || row->file != first->file)
            continue;
        if (is_same_place(row, brace))
            return false;
        if (is_same_place(row, first) && previous->line != name_line)
            return previous->line > first->line && !may_be_loop_head(rows, first);
        previous = row;
    }
    return false;
}

/* A goto can lead back to the first statement. */
static bool has_label_by(CxpDwarf *dwarf, const CxpInstance *instance, uint32_t line)
{
    g_autoptr(GArray) children = cxp_nesting_children(cxp_instance_die(instance));
    for (guint i = 0; i < children->len; i++) {
        CxpDieAddress child = {instance->unit, g_array_index(children, uint32_t, i)};
        uint64_t written = cxp_raw_tag(child) == DW_TAG_label ? cxp_raw_number(dwarf, child, DW_AT_decl_line) : 0;
        if (written && written <= line)
            return true;
    }
    return false;
}

static bool rows_show_turns(const Work *work, const CxpInstance *instance, GError **error)
{
    for (guint i = 0; i < instance->ranges->len; i++) {
        CxpRange range = g_array_index(instance->ranges, CxpRange, i);
        CxpLineTable *table = NULL;
        if (!cxp_range_holds(range, instance->entry))
            continue;
        if (!cxp_host_table(work->findings->program, instance, &table, error))
            return false;
        g_autoptr(GArray) rows = cxp_line_table_rows(table, (CxpRange){instance->entry, range.end}, error);
        return rows && repeats_first_statement(rows, instance->function->declared.line) &&
               !has_label_by(work->dwarf, instance, g_array_index(rows, CxpRow, 1).line);
    }
    return false;
}

static bool examine(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const Work *work = data;
    Body *body = &g_array_index(work->bodies, Body, index);
    if (cxp_host_is_optimised_by_clang(body->instance))
        return true;
    if (work->bodies->len < MANY_BODIES)
        body->is_looped =
            jumps_back(work->findings, body->instance) && rows_show_turns(work, body->instance, &body->error);
    else
        body->is_looped =
            rows_show_turns(work, body->instance, &body->error) && jumps_back(work->findings, body->instance);
    return !body->error;
}

static bool is_small_body(const CxpInstance *instance)
{
    return instance->has_die && instance->kind != CXP_INSTANCE_INLINED &&
           !cxp_ranges_hold(instance->ranges, instance->entry + MAX_BODY_BYTES);
}

static int by_entry(const void *a, const void *b)
{
    return cxp_compare(((const Body *)a)->instance->entry, ((const Body *)b)->instance->entry);
}

/* In order, since that of the sites depends on the workers. */
static GArray *list_bodies(const GArray *sites)
{
    GArray *bodies = g_array_new(false, false, sizeof(Body));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sites->len; i++) {
        const CxpInstance *instance = g_array_index(sites, CxpSite, i).instance;
        if (is_small_body(instance) && g_hash_table_add(seen, (void *)instance))
            g_array_append_vals(bodies, &(Body){.instance = instance}, 1);
    }
    cxp_sort_array(bodies, by_entry);
    return bodies;
}

bool cxp_self_calls_mark(CxpFindings *findings, GError **error)
{
    g_autoptr(GArray) bodies = list_bodies(findings->sites);
    Work work = {findings, .bodies = bodies};
    if (!cxp_program_dwarf(findings->program, &work.dwarf, error))
        return false;
    cxp_workers_run(bodies->len, examine, &work);
    g_autoptr(GHashTable) looped = g_hash_table_new(NULL, NULL);
    bool ok = true;
    for (guint i = 0; i < bodies->len; i++) {
        const Body *body = &g_array_index(bodies, Body, i);
        ok = cxp_error_keep_first(ok, body->error, error);
        bool needs_source = bodies->len < MANY_BODIES && cxp_host_is_optimised_by_clang(body->instance);
        if (needs_source ? cxp_written_self_call_is_gone(findings, body->instance) : body->is_looped)
            g_hash_table_add(looped, (void *)body->instance);
    }
    for (guint i = 0; i < findings->sites->len && g_hash_table_size(looped); i++) {
        CxpSite *site = &g_array_index(findings->sites, CxpSite, i);
        if (g_hash_table_remove(looped, site->instance))
            site->caveat = "its call of itself seems to have become a loop, so only the outermost call is a hit";
    }
    return ok;
}
