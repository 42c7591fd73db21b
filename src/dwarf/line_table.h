/* The rows of one unit's line table, DWARF 2 to 5. They are decoded when asked for, from an index of places where the
 * line program can be resumed. Sequences of code that the linker dropped, or that repeat another, are left out.
 * Threads may share a table. */
#pragma once
#include "dwarf/line_header.h"
#include "elf/binary.h"

typedef struct CxpLineTable CxpLineTable;

typedef struct CxpRow {
    uint64_t addr;
    uint64_t end; /* the address of the next row, or the end of the sequence. @addr if the next view follows */
    uint32_t file, line, column, discriminator;
    uint32_t view; /* how many rows came before it at this address, as location views count them */
    bool is_stmt, prologue_end;
    bool ends_sequence; /* no row of its sequence follows */
} CxpRow;

/* Takes over @header, which is all zero for a table without rows. @binary tells code from linker tombstones. */
CxpLineTable *cxp_line_table_new(const CxpLineHeader *header, const CxpBinary *binary);
void cxp_line_table_free(CxpLineTable *self);
const CxpLineHeader *cxp_line_table_header(const CxpLineTable *self);

/* NULL if there is no such file. Only a number past the header's files makes it read the program. */
CxpLineFile *cxp_line_table_file(CxpLineTable *self, uint64_t number);
/* Every file whose name ends in @name has a number below this one. */
guint cxp_line_table_files_to_search(CxpLineTable *self, const char *name);

/* Finds the sequences, which the calls below otherwise do on first use. Each of those then decodes one sequence as far
 * as its address, unless an earlier call has. */
bool cxp_line_table_index(CxpLineTable *self, GError **error);

/* The row that covers @addr, which is the last of those at its address. All zero if there is none. */
bool cxp_line_table_row_at(CxpLineTable *self, uint64_t addr, CxpRow *row, GError **error);
/* The rows whose address is in @range, as CxpRow: sequences by address, and each in the program's order.
 * {0, UINT64_MAX} gives them all. */
GArray *cxp_line_table_rows(CxpLineTable *self, CxpRange range, GError **error);
