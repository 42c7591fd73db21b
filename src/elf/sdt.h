/* The USDT markers of a program, from its .note.stapsdt section. */
#pragma once
#include "elf/file.h"

typedef struct CxpSdtNote {
    const char *provider, *name;
    const char *arguments;   /* as the assembler wrote them: "-4@%edi 8@16(%rsp)" */
    uint64_t addr;           /* not checked: a marker in discarded code has a tombstone here */
    uint64_t semaphore_addr; /* or 0 */
} CxpSdtNote;

/* An array of CxpSdtNote in file order, empty if there are none. The strings belong to @file. */
GArray *cxp_sdt_notes_read(const CxpElfFile *file, GError **error);
