/* Which unit holds an address. */
#pragma once
#include "program/program.h"

/* True with *@unit NULL if none does, or there is no DWARF. Where the DWARF is split, it is the skeleton. */
bool cxp_frames_unit_at(CxpProgram *program, uint64_t addr, CxpUnit **unit, GError **error);
/* Inflates side by side the sections that these addresses would need one after another. The program must have DWARF. */
void cxp_frames_inflate_for(CxpProgram *program, const uint64_t *addrs, size_t count);

/* The program's DWARF, for callers that hold one of its units or DIEs. */
CxpDwarf *cxp_frames_dwarf(CxpProgram *program);

/* Appends those of @ranges that are code to @entries, as CxpMapped. */
void cxp_frames_add_ranges(const CxpBinary *binary, const GArray *ranges, uint64_t value, GArray *entries);
