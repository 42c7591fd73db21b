/* A call graph as folded lines, and as a flame graph. Both count samples. */
#pragma once
#include "cxxprobe.h"
#include <stdio.h>

/* Writes "outer;inner COUNT" for each distinct stack, in byte order. */
void cli_write_folded(FILE *out, CxxprobeCallGraph *graph);

/* Writes a self-contained SVG to @path, whole or not at all. @unit is what was counted: "samples", "calls".
 * On failure it has printed why. */
bool cli_write_flamegraph(const char *path, CxxprobeCallGraph *graph, const char *title, const char *unit);
