/* The header of a line table, DWARF 2 to 5: how to run its program, and its source files. */
#pragma once
#include "scan/unit.h"

#define CXP_MD5_BYTES 16

typedef struct CxpLineFile {
    const char *name;
    uint64_t folder;            /* an index of the header's folders */
    const uint8_t *md5;         /* of its text, or NULL. Clang gives it from DWARF 5 on */
    _Atomic(const char *) path; /* NULL until dwarf/lines.h has been asked for it */
} CxpLineFile;

/* Its pointers lead into the sections of the unit's file. */
typedef struct CxpLineHeader {
    const CxpUnit *unit;
    uint64_t offset, program_offset, end_offset; /* in .debug_line */
    uint16_t version;
    uint8_t offset_size;

    uint8_t instruction_size, line_range, opcode_base;
    uint32_t range_reciprocal; /* 65536 / line_range, rounded up: it divides a byte exactly */
    int8_t line_base;
    bool default_is_stmt;
    const uint8_t *operand_counts; /* of the opcodes from 1 up to @opcode_base */

    /* Both are indexed by the numbers that DWARF uses. Before version 5, entry 0 is a filler without a name. */
    GPtrArray *folders;
    GArray *files;
    const char *unit_folder; /* DW_AT_comp_dir, or NULL */
} CxpLineHeader;

/* Inflates .debug_line no further than the header's end. Clear @self even after a failure. */
bool cxp_line_header_read(CxpLineHeader *self, const CxpUnit *unit, uint64_t offset, GError **error);
void cxp_line_header_clear(CxpLineHeader *self);

/* By how many instructions a special opcode advances the address (DWARF 5, section 6.2.5.1). */
static inline unsigned cxp_line_header_advance(const CxpLineHeader *self, unsigned opcode)
{
    return (opcode - self->opcode_base) * self->range_reciprocal >> 16;
}

/* A file as it is written before version 5, in the header or by DW_LNE_define_file. An empty name has no more to it. */
CxpLineFile cxp_line_file_read(CxpReader *reader);
/* The file's name behind its folders, spelled as the compiler wrote them. */
char *cxp_line_header_path(const CxpLineHeader *self, const CxpLineFile *file);

/* Says that the table is damaged, and how. Returns false. */
bool cxp_line_header_fail(const CxpLineHeader *self, const char *what, GError **error);
