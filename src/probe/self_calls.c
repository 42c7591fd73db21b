#include "probe/self_calls.h"
#include "base/workers.h"
#include "dwarf/die.h"
#include "probe/host_lines.h"
#include <dwarf.h>

/* Larger functions are seldom of this kind, and nearly all have a loop, which costs a pass over their unit's lines. */
enum {
    MAX_BODY_BYTES = 2048
};

typedef struct Body {
    const CxpInstance *instance;
    bool jumps_back;
    CxpLineTable *table; /* only if it does */
} Body;

typedef struct Work {
    const CxpFindings *findings;
    GArray *bodies;
} Work;

static bool find_jump_back(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const Work *work = data;
    Body *body = &g_array_index(work->bodies, Body, index);
    g_autoptr(CxpFlow) flow = cxp_findings_decode_host(work->findings, body->instance);
    for (const CxpInstruction *at = flow->instructions; at < flow->instructions + flow->count; at++)
        body->jumps_back |= at->control != CXP_CONTROL_CALL && at->target <= at->addr &&
                            cxp_flow_at(flow, at->target) != CXP_NO_INSTRUCTION;
    return true;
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
    Dwarf_Die die = instance->die, child;
    for (int status = dwarf_child(&die, &child); status == 0; status = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_label && cxp_die_number(dwarf, &child, DW_AT_decl_line, UINT64_MAX) <= line)
            return true;
    return false;
}

/* Adds the body's instance to @looped if it is one of them. */
static bool examine(CxpDwarf *dwarf, const Body *body, GHashTable *looped, GError **error)
{
    const CxpInstance *instance = body->instance;
    for (guint i = 0; body->table && i < instance->ranges->len; i++) {
        CxpRange range = g_array_index(instance->ranges, CxpRange, i);
        if (!cxp_range_holds(range, instance->entry))
            continue;
        g_autoptr(GArray) rows = cxp_line_table_rows(body->table, (CxpRange){instance->entry, range.end}, error);
        if (!rows)
            return false;
        if (repeats_first_statement(rows, instance->function->declared.line) &&
            !has_label_by(dwarf, instance, g_array_index(rows, CxpRow, 1).line))
            g_hash_table_add(looped, (void *)instance);
    }
    return true;
}

static bool is_small_body(const CxpInstance *instance)
{
    return instance->has_die && instance->kind != CXP_INSTANCE_INLINED &&
           !cxp_ranges_hold(instance->ranges, instance->entry + MAX_BODY_BYTES);
}

static GArray *list_bodies(const GArray *sites)
{
    GArray *bodies = g_array_new(false, false, sizeof(Body));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sites->len; i++) {
        const CxpInstance *instance = g_array_index(sites, CxpSite, i).instance;
        if (is_small_body(instance) && g_hash_table_add(seen, (void *)instance))
            g_array_append_vals(bodies, &(Body){.instance = instance}, 1);
    }
    return bodies;
}

bool cxp_self_calls_mark(CxpFindings *findings, GError **error)
{
    g_autoptr(GArray) bodies = list_bodies(findings->sites);
    cxp_workers_run(bodies->len, find_jump_back, &(Work){findings, bodies});
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (guint i = 0; i < bodies->len; i++) {
        Body *body = &g_array_index(bodies, Body, i);
        if (!body->jumps_back)
            continue;
        if (!cxp_host_table(findings->program, body->instance, &body->table, error))
            return false;
        g_ptr_array_add(tables, body->table);
    }
    CxpDwarf *dwarf = NULL;
    if (!cxp_line_tables_index(tables, error) || (tables->len && !cxp_program_dwarf(findings->program, &dwarf, error)))
        return false;
    g_autoptr(GHashTable) looped = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < bodies->len; i++)
        if (!examine(dwarf, &g_array_index(bodies, Body, i), looped, error))
            return false;
    for (guint i = 0; i < findings->sites->len; i++) {
        CxpSite *site = &g_array_index(findings->sites, CxpSite, i);
        if (g_hash_table_remove(looped, site->instance))
            site->caveat = "its call of itself seems to have become a loop, so only the outermost call is a hit";
    }
    return true;
}
