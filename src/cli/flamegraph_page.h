/* The parts of a flame graph's SVG that are the same in all. */
#pragma once

extern const char cli_flamegraph_style[];
/* It finds each frame as a <g> in #frames, with its left edge and its width, in samples, in data-x and data-n,
 * and its name without template arguments, if it has any, in data-brief. */
extern const char cli_flamegraph_script[];
