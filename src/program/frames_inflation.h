/* Jobs that inflate side by side the sections that some units would need one after another. */
#pragma once
#include "program/program.h"

#define CXP_ALL_UNITS (UINT64_MAX - 1)

typedef struct CxpFramesInflation {
    CxpUnits *units;
    uint64_t last_unit; /* its offset */
    bool keeps_few;
    size_t job_count; /* 0 if there is nothing to do */
} CxpFramesInflation;

/* Tells that only @count addresses are to come. True if the units that hold none are then best given back. */
bool cxp_frames_inflation_keep_few(CxpDwarf *dwarf, size_t count);
/* @last_unit may be CXP_ALL_UNITS. */
CxpFramesInflation cxp_frames_inflation_plan(CxpDwarf *dwarf, uint64_t last_unit, bool keeps_few);
/* A CxpJob. */
bool cxp_frames_inflation_run(void *inflation, size_t index, unsigned worker);
/* Does it all for the first of many addresses, which are not known yet. */
void cxp_frames_expect_many(CxpProgram *program, uint64_t addr);
