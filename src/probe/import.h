/* Binds exported events to the programs of this host. The file decides what gets patched, so none of it is trusted. */
#pragma once
#include "probe/events.h"

/* @events are as cxp_record_read() gave them. Each of @paths stands in for the exported program of its build. */
bool cxp_import_bind(CxpEvents *events, const char *const *paths, size_t path_count,
                     const CxxprobeProgramOptions *options, GError **error);
