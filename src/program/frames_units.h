/* Which unit holds an address. */
#pragma once
#include "program/program.h"

/* Where that unit starts in .debug_info; for split DWARF, its skeleton. False if there is none: then @error is set only
 * if something is wrong. */
bool cxp_frames_locate(CxpProgram *program, uint64_t addr, uint64_t *info_offset, GError **error);
/* Whether that will have to read the head of every unit, and so all of .debug_info. */
bool cxp_frames_needs_heads(CxpProgram *program, uint64_t addr);

/* The program's DWARF, for callers that hold one of its units or DIEs. */
CxpDwarf *cxp_frames_dwarf(CxpProgram *program);

/* Appends those of @ranges that are code to @entries, as CxpMapped. */
void cxp_frames_add_ranges(const CxpBinary *binary, const GArray *ranges, uint64_t value, GArray *entries);
