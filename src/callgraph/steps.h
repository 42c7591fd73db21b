/* Frames, reduced to what one report shows of them. Frames that it cannot tell apart become one step, so that stacks
 * which differ only in their addresses are kept once. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

typedef struct CxpSteps CxpSteps;

/* What decides a frame's row. Keys that the report does not use are NULL. */
typedef struct CxpPlace {
    const void *function_identity;
    const char *module_path;
    const char *module, *function, *source_line, *source_file;
} CxpPlace;

typedef struct CxpStep {
    const CxpPlace *place;
    const char *name; /* in a graph */
    uintptr_t kind;   /* a CxxprobeCodeKind, as wide as the others so that no padding is compared */
} CxpStep;

/* Borrows @options. */
CxpSteps *cxp_steps_new(const CxxprobeReportOptions *options);
void cxp_steps_free(CxpSteps *self);

/* Fills @steps, one for each frame. Equal steps are one pointer, and so are equal places. They belong to @self. */
void cxp_steps_of(CxpSteps *self, const CxxprobeStack *stack, const CxpStep **steps);
