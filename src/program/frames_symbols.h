/* The symbols that frames point at: one for each real function, and one for all inlined copies of a function. */
#pragma once
#include "program/program.h"

#define CXP_FRAMES_NO_NAME "??"

typedef struct CxpFrameSymbols CxpFrameSymbols;

/* They belong to the program. */
CxpFrameSymbols *cxp_frame_symbols_of(CxpProgram *program);
/* The function of the inlined copies that have this abstract @origin. Any thread may ask. */
const CxxprobeSymbol *cxp_frame_symbols_inlined(CxpFrameSymbols *self, CxpDieAddress origin);
/* The out-of-line code at an address, which has an ELF @symbol, a @body in the DWARF, or both. Else NULL.
 * @linkage is the body's linkage name, or NULL. */
const CxxprobeSymbol *cxp_frame_symbols_real(CxpFrameSymbols *self, const CxpSymbol *symbol, CxpDieAddress body,
                                             const char *linkage);
