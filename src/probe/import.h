/* Binds exported events to the programs of this host. The file decides what gets patched, so none of it is trusted. */
#pragma once
#include "probe/events.h"

/* @events are as cxp_record_read() gave them. Each of @stand_ins is for the exported program of its build. */
bool cxp_import_bind(CxpEvents *events, CxxprobeProgram *const *stand_ins, size_t count, GError **error);
