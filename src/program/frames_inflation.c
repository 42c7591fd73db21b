#include "program/frames_inflation.h"
#include "base/workers.h"
#include "program/frames_units.h"

/* To inflate so many units a second time costs less than the memory of all the others. */
#define FEW_ADDRESSES 16

/* The largest first. */
static const CxpDebugSection SECTIONS[] = {CXP_DEBUG_INFO, CXP_DEBUG_STR,      CXP_DEBUG_ABBREV,
                                           CXP_DEBUG_LINE, CXP_DEBUG_RNGLISTS, CXP_DEBUG_RANGES};

bool cxp_frames_inflation_keep_few(CxpDwarf *dwarf, size_t count)
{
    CxpSection *const *sections = cxp_units_source(cxp_dwarf_unit_table(dwarf))->sections;
    const CxpInflation *info = cxp_section_inflation(sections[CXP_DEBUG_INFO]);
    if (count > FEW_ADDRESSES || !info || cxp_inflation_reach(info))
        return false;
    cxp_section_retain(sections[CXP_DEBUG_INFO], CXP_KEEP_UNTIL_DROPPED);
    cxp_section_retain(sections[CXP_DEBUG_LINE], CXP_KEEP_WHAT_IS_ASKED);
    return true;
}

CxpFramesInflation cxp_frames_inflation_plan(CxpDwarf *dwarf, uint64_t last_unit, bool keeps_few)
{
    CxpFramesInflation self = {cxp_dwarf_unit_table(dwarf), last_unit, keeps_few, 0};
    const CxpUnitSource *source = cxp_units_source(self.units);
    const CxpInflation *info = cxp_section_inflation(source->sections[CXP_DEBUG_INFO]);
    if (info && (cxp_inflation_reach(info) < MIN(last_unit + 1, source->windows[CXP_DEBUG_INFO].size) ||
                 !cxp_section_is_ready(source->sections[CXP_DEBUG_STR])))
        self.job_count = G_N_ELEMENTS(SECTIONS);
    return self;
}

/* GCC's LTO and dwz refer to the units without code, which would have to be inflated again. */
static void pass_over_units(CxpUnits *units, uint64_t end)
{
    CxpUnit *unit;
    for (size_t i = 0; cxp_units_get(units, i, &unit, NULL) && unit && unit->offset < end; i++)
        if (cxp_unit_borrow(unit, NULL) && unit->has_code)
            cxp_unit_release(unit);
}

static void follow_to_end(CxpInflation *inflation)
{
    while (inflation && cxp_inflation_advance(inflation))
        ;
}

/* Whoever reads a damaged section reports it. */
bool cxp_frames_inflation_run(void *inflation, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const CxpFramesInflation *self = inflation;
    CxpSection *section = cxp_units_source(self->units)->sections[SECTIONS[index]];
    if (SECTIONS[index] != CXP_DEBUG_INFO)
        follow_to_end(cxp_section_inflation(section));
    else if (self->keeps_few)
        pass_over_units(self->units, self->last_unit);
    else
        cxp_section_fill(section, cxp_inflation_reach(cxp_section_inflation(section)), self->last_unit + 1, NULL);
    return true;
}

void cxp_frames_expect_many(CxpProgram *program, uint64_t addr)
{
    uint64_t info_offset = CXP_ALL_UNITS;
    if (!cxp_frames_needs_heads(program, addr) && !cxp_frames_locate(program, addr, &info_offset, NULL))
        return;
    CxpFramesInflation inflation = cxp_frames_inflation_plan(cxp_frames_dwarf(program), info_offset, false);
    cxp_workers_run(inflation.job_count, cxp_frames_inflation_run, &inflation);
}
