/* Line tables: source files by number, and rows by address. Threads may share all but the calls that take a Dwarf_Die.
 */
#pragma once
#include "dwarf/line_table.h"
#include "dwarf/raw.h"

typedef struct CxpLines CxpLines;

typedef struct CxpPosition {
    const char *file; /* with its folder; it belongs to the CxpLines, and equal paths are one pointer */
    uint32_t line, column;
} CxpPosition;

CxpLines *cxp_lines_new(CxpDwarf *dwarf);
void cxp_lines_free(CxpLines *self);

/* DW_AT_decl_file, _line and _column, each along the DIE's origins; and DW_AT_call_* of an inlined copy.
 * These read only the table's header. What is unknown is zero. */
CxpPosition cxp_lines_declared_at(CxpLines *self, Dwarf_Die *die);
CxpPosition cxp_lines_called_at(CxpLines *self, Dwarf_Die *die);
CxpPosition cxp_lines_raw_declared_at(CxpLines *self, CxpDieAddress die);
CxpPosition cxp_lines_raw_called_at(CxpLines *self, CxpDieAddress die);

/* The table of @unit, which may be a split unit. An empty one if it has none. It belongs to @self. */
CxpLineTable *cxp_lines_table(CxpLines *self, CxpUnit *unit, GError **error);
/* The path of a file's number in @table, as in CxpPosition; NULL if there is no such file. */
const char *cxp_lines_file(CxpLines *self, CxpLineTable *table, uint64_t number);
/* The CXP_MD5_BYTES that the table of @unit gives for @path, which is as in CxpPosition; or NULL. */
const uint8_t *cxp_lines_md5(CxpLines *self, CxpUnit *unit, const char *path);
CxpPosition cxp_lines_position(CxpLines *self, CxpLineTable *table, const CxpRow *row);

/* One number under which one unit knows a source file. A unit may have several for the same file. */
typedef struct CxpSourceUse {
    CxpUnit *unit; /* a skeleton, where the DWARF is split */
    CxpLineTable *table;
    uint32_t number;
    const char *path;
} CxpSourceUse;

/* Every use of a file for which cxp_source_matches(), as CxpSourceUse, in the units' order. Decodes no rows. */
GArray *cxp_lines_find_source(CxpLines *self, const char *suffix, GError **error);
/* Whether @path ends in the whole components of @suffix, once "." and ".." are resolved in both. */
bool cxp_source_matches(const char *path, const char *suffix);
