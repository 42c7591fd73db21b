#include "scan/pass.h"

#include "base/error.h"
#include "base/workers.h"

/* How far the inflating of .debug_info may lead the scan. More would only take fresh memory. */
#define LEAD_BYTES_PER_WORKER (UINT64_C(12) << 20)

#define SMALL_LINE_BYTES (UINT64_C(8) << 20)

/* Each is a job, after one that starts on .debug_info and before those of the units. The lines are only if they are
 * small: under LTO the first unit waits for the last, and so there is no spare time later. */
static const CxpDebugSection NEEDED[] = {CXP_DEBUG_STR, CXP_DEBUG_ABBREV, CXP_DEBUG_LINE};
/* These describe a match. */
static const CxpDebugSection FOR_SPARE_TIME[] = {CXP_DEBUG_RNGLISTS, CXP_DEBUG_RANGES, CXP_DEBUG_LINE,
                                                 CXP_DEBUG_LOCLISTS, CXP_DEBUG_LOC};
static const CxpDebugSection READ_IN_PARTS[] = {CXP_DEBUG_LINE, CXP_DEBUG_LOCLISTS, CXP_DEBUG_LOC};
enum {
    FIRST_UNIT_JOB = 1 + G_N_ELEMENTS(NEEDED)
};

typedef struct Run {
    const CxpPass *pass;
    CxpSection *const *sections;
    CxpInflation *info; /* NULL if it needs no inflating */
    atomic_uint_fast64_t allowed_reach;
    struct {
        GError *error;
        size_t number;
    } failures[CXP_MAX_WORKERS];
} Run;

/* Inflating .debug_info bounds the whole pass, so a worker that finds nobody doing it takes it up. */
static void lead_the_scan(Run *run)
{
    while (run->info && cxp_inflation_reach(run->info) < run->allowed_reach && cxp_inflation_advance(run->info))
        ;
}

static bool do_a_chore(const Run *run)
{
    if (cxp_inflation_pave(run->info))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(FOR_SPARE_TIME); i++) {
        CxpInflation *other = cxp_section_inflation(run->sections[FOR_SPARE_TIME[i]]);
        if (other && cxp_inflation_advance(other))
            return true;
    }
    return false;
}

/* The scan is faster than the inflating that it follows, and would only wait. */
static void work_until_reached(const Run *run, const CxpUnit *unit)
{
    while (run->info && cxp_inflation_reach(run->info) < unit->offset + unit->size &&
           (cxp_inflation_advance(run->info) || do_a_chore(run)))
        ;
}

static bool visit_unit(Run *run, size_t number, unsigned worker, GError **error)
{
    const CxpPass *pass = run->pass;
    CxpUnit *unit = NULL;
    if (!cxp_units_get(pass->units, number, &unit, error) || !unit)
        return false;
    work_until_reached(run, unit);
    if (!cxp_unit_borrow(unit, error))
        return false;
    g_autoptr(GError) cause = NULL;
    CxpUnit *full = cxp_splits_full_unit(pass->splits, unit, &cause);
    if (!full && !g_error_matches(cause, CXP_ERROR, CXXPROBE_ERROR_ABSENT)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (!pass->visit(pass->data, unit, full, worker, error))
        return false;
    /* GCC's LTO and dwz refer to the units without code, which would have to be inflated again. */
    if (full && (full != unit || !run->info || unit->has_code))
        cxp_unit_release(full);
    run->allowed_reach += unit->size;
    lead_the_scan(run);
    return true;
}

static bool run_job(void *data, size_t index, unsigned worker)
{
    Run *run = data;
    if (index >= FIRST_UNIT_JOB) {
        run->failures[worker].number = index;
        return visit_unit(run, index - FIRST_UNIT_JOB, worker, &run->failures[worker].error);
    }
    /* Whoever reads a damaged section reports it. */
    if (index == 0)
        lead_the_scan(run);
    else if (NEEDED[index - 1] != CXP_DEBUG_LINE ||
             cxp_section_bytes(run->sections[CXP_DEBUG_LINE]).size <= SMALL_LINE_BYTES)
        cxp_section_fill(run->sections[NEEDED[index - 1]], 0, UINT64_MAX, NULL);
    return true;
}

static void plan_memory(Run *run)
{
    run->allowed_reach = run->pass->keeps_few ? cxp_workers_count() * LEAD_BYTES_PER_WORKER : CXP_MAX_SECTION_BYTES;
    if (!run->pass->keeps_few)
        return;
    cxp_section_retain(run->sections[CXP_DEBUG_INFO], CXP_KEEP_UNTIL_DROPPED);
    for (size_t i = 0; i < G_N_ELEMENTS(READ_IN_PARTS); i++)
        cxp_section_retain(run->sections[READ_IN_PARTS[i]], CXP_KEEP_WHAT_IS_ASKED);
}

bool cxp_pass_run(const CxpPass *pass, GError **error)
{
    CxpSection *const *sections = cxp_units_source(pass->units)->sections;
    Run run = {.pass = pass, .sections = sections, .info = cxp_section_inflation(sections[CXP_DEBUG_INFO])};
    plan_memory(&run);
    cxp_workers_run(SIZE_MAX, run_job, &run);

    g_autoptr(GError) first = NULL;
    size_t first_number = SIZE_MAX;
    for (size_t i = 0; i < CXP_MAX_WORKERS; i++) {
        if (run.failures[i].error && run.failures[i].number < first_number) {
            g_clear_error(&first);
            first = g_steal_pointer(&run.failures[i].error);
            first_number = run.failures[i].number;
        }
        g_clear_error(&run.failures[i].error);
    }
    if (!first)
        return true;
    g_propagate_error(error, g_steal_pointer(&first));
    return false;
}
