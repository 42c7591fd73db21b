#include "scan/pass.h"

#include "base/error.h"
#include "base/workers.h"

/* Each is a job, before those of the units. The first keeps one core on .debug_info, which bounds the whole pass. */
static const CxpDebugSection AHEAD[] = {CXP_DEBUG_INFO, CXP_DEBUG_STR,      CXP_DEBUG_ABBREV,
                                        CXP_DEBUG_LINE, CXP_DEBUG_RNGLISTS, CXP_DEBUG_RANGES};
enum {
    NEEDED_AHEAD = 3
};

typedef struct Run {
    const CxpPass *pass;
    size_t jobs_ahead;
    struct {
        GError *error;
        size_t number;
    } failures[CXP_MAX_WORKERS];
} Run;

/* The scan is faster than the inflating that it follows, and would only wait. */
static void use_spare_time(const CxpUnit *unit)
{
    CxpSection *const *sections = cxp_units_source(unit->owner)->sections;
    for (CxpDebugSection which = 0; which < CXP_DEBUG_SECTION_COUNT; which++)
        while (!cxp_section_has_ready(sections[CXP_DEBUG_INFO], unit->offset + unit->size) &&
               cxp_section_step_if_expected(sections[which]))
            ;
}

static bool visit_unit(const CxpPass *pass, size_t number, unsigned worker, GError **error)
{
    CxpUnit *unit = NULL;
    if (!cxp_units_get(pass->units, number, &unit, error) || !unit)
        return false;
    use_spare_time(unit);
    if (!cxp_unit_load(unit, error))
        return false;
    g_autoptr(GError) cause = NULL;
    CxpUnit *full = cxp_splits_full_unit(pass->splits, unit, &cause);
    if (full || g_error_matches(cause, CXP_ERROR, CXXPROBE_ERROR_ABSENT))
        return pass->visit(pass->data, unit, full, worker, error);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool run_job(void *data, size_t index, unsigned worker)
{
    Run *run = data;
    if (index >= run->jobs_ahead) {
        run->failures[worker].number = index;
        return visit_unit(run->pass, index - run->jobs_ahead, worker, &run->failures[worker].error);
    }
    /* Alone, a thread must not run ahead of the units that give their memory back. Whoever reads a damaged section
     * reports it. */
    if (AHEAD[index] != CXP_DEBUG_INFO || cxp_workers_count() > 1)
        cxp_section_fill(cxp_units_source(run->pass->units)->sections[AHEAD[index]], UINT64_MAX, NULL);
    return true;
}

bool cxp_pass_run(const CxpPass *pass, GError **error)
{
    cxp_units_restore(pass->units);
    Run run = {.pass = pass, .jobs_ahead = pass->prefetch ? G_N_ELEMENTS(AHEAD) : NEEDED_AHEAD};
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
