/* The symbols that frames point at: one for each real function, and one for all inlined copies of a function. */
#pragma once
#include "program/program.h"

#define CXP_FRAMES_NO_NAME "??"

/* The function of an inlined copy. */
const CxxprobeSymbol *cxp_frames_inlined_symbol(CxpProgram *program, Dwarf_Die *copy);
/* The out-of-line code at an address, which has an ELF @symbol, a @body in the DWARF, or both. Else NULL. */
const CxxprobeSymbol *cxp_frames_real_symbol(CxpProgram *program, const CxpSymbol *symbol, Dwarf_Die *body);
