/* Works out, from their offsets, which functions the events of other tools are on. */
#pragma once
#include "probe/events.h"

/* Describes the sites of each event of @listed that has no spec, as far as its program can be read. */
void cxp_foreign_describe(CxpEvents *listed, const CxxprobeProgramOptions *options);
