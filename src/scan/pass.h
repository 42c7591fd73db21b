/* One pass over all units on all cores, close behind the inflating of .debug_info. */
#pragma once
#include "scan/split.h"

typedef struct CxpPass {
    CxpUnits *units;
    CxpSplits *splits;
    /* Gets each unit once, borrowed: it must load those that it keeps. For a skeleton, @full is its split unit, or NULL
     * if that is missing. */
    bool (*visit)(void *data, CxpUnit *unit, CxpUnit *full, unsigned worker, GError **error);
    void *data;
    bool keeps_few; /* so the memory of the others is worth giving back */
} CxpPass;

/* The error is that of the first damaged unit, whichever thread met it. */
bool cxp_pass_run(const CxpPass *pass, GError **error);
