/* Where a program's bytes are loaded, and which of them are code. It never changes once read, so threads may share it.
 */
#pragma once
#include "base/range.h"
#include "elf/file.h"

typedef struct CxpLayout {
    CxpBytes file;
    unsigned machine;
    bool is_debug_file; /* the headers are there, but not the bytes */
    GArray *segments;   /* GElf_Phdr: the PT_LOAD headers in address order, each inside the file */
    GArray *code;       /* CxpRange, in address order: executable sections other than PLTs */
} CxpLayout;

/* Refuses a file that has not been linked. Borrows @file. */
CxpLayout *cxp_layout_new(const CxpElfFile *file, GError **error);
void cxp_layout_free(CxpLayout *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpLayout, cxp_layout_free)

/* The range of code that holds @addr, or NULL. */
const CxpRange *cxp_layout_code_at(const CxpLayout *self, uint64_t addr);
/* The file's bytes from @addr to the end of its segment; empty if there are none. */
CxpBytes cxp_layout_bytes_at(const CxpLayout *self, uint64_t addr);
bool cxp_layout_address_of(const CxpLayout *self, uint64_t file_offset, uint64_t *addr);
