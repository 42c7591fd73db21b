/* The DIEs at the addresses of one unit. One thread at a time may use a unit's code, and others that of other units. */
#pragma once
#include "program/program.h"

typedef struct CxpUnitCode CxpUnitCode;

/* That of the unit at @info_offset. It reads nothing yet, and belongs to the program. Not for workers. */
CxpUnitCode *cxp_unit_code_of(CxpProgram *program, uint64_t info_offset);
/* Where the DWARF is split, this is the skeleton. */
CxpUnit *cxp_unit_code_unit(CxpUnitCode *self, GError **error);
/* Sets @dies to those of cxp_frames_dies_at(), as CxpDieAddress. None after a failure. */
bool cxp_unit_code_find(CxpUnitCode *self, uint64_t addr, GArray *dies, GError **error);
