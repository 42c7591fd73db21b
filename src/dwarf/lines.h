/* Line tables: source files by number, and rows by address. */
#pragma once
#include "dwarf/debug.h"

typedef struct CxpLines CxpLines;

typedef struct CxpPosition {
    const char *file; /* with its folder; it belongs to the CxpLines */
    uint32_t line, column;
} CxpPosition;

CxpLines *cxp_lines_new(CxpDwarf *dwarf);
void cxp_lines_free(CxpLines *self);

/* DW_AT_decl_file, _line and _column, each along the DIE's origins; and DW_AT_call_* of an inlined copy.
 * These read only the table's header. What is unknown is zero. */
CxpPosition cxp_lines_declared_at(CxpLines *self, Dwarf_Die *die);
CxpPosition cxp_lines_called_at(CxpLines *self, Dwarf_Die *die);
