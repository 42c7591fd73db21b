/* The second question: from an address to the code that holds it. Only the units that are asked about are read. */
#pragma once
#include "program/program.h"

/* As DIEs (frames_map.c). Damage in the unit is an error here. */

/* The function body that holds @addr, then the inlined copies from the outermost in, as Dwarf_Die. Lexical blocks are
 * not among them. Empty if the DWARF tells of no function there, or there is no DWARF. */
GArray *cxp_frames_dies_at(CxpProgram *program, uint64_t addr, GError **error);
/* The line table of the unit that holds @addr. True with *@table NULL if there is none. */
bool cxp_frames_table_at(CxpProgram *program, uint64_t addr, CxpLineTable **table, GError **error);

/* By name (frames.c). These are the calls of the public header, which describes them. */

const CxxprobeFrames *cxp_frames_at(CxpProgram *program, uint64_t addr, GError **error);
bool cxp_frames_prepare(CxpProgram *program, const uint64_t *addrs, size_t count, GError **error);
const char *cxp_frames_symbol_name(CxpProgram *program, const CxxprobeSymbol *symbol, CxxprobeNameStyle style);
