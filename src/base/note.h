/* Hands warnings, the story of an answer and progress to the caller's listener, which may be NULL. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

void cxp_note(const CxxprobeListener *listener, CxxprobeNoteLevel level, const char *format, ...) G_GNUC_PRINTF(3, 4);
void cxp_progress(const CxxprobeListener *listener, const char *what, uint64_t done, uint64_t total);
