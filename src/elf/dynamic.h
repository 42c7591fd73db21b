/* What a program tells the dynamic linker. Read through the program headers, so it needs no section table. */
#pragma once
#include "elf/layout.h"

typedef struct CxpDynamic {
    const CxpLayout *layout;
    CxpBytes entries; /* empty in a static program */
    CxpBytes strings;
    size_t word_size;
    const char *interpreter; /* or NULL */
} CxpDynamic;

/* Borrows @file and @layout. */
CxpDynamic cxp_dynamic_read(const CxpElfFile *file, const CxpLayout *layout);

/* The value of the first entry with @tag, or 0. */
uint64_t cxp_dynamic_value(const CxpDynamic *self, uint64_t tag);
/* The bytes from the address in that entry to the end of their segment; empty if there are none. */
CxpBytes cxp_dynamic_bytes(const CxpDynamic *self, uint64_t tag);
/* For DT_SONAME, DT_RPATH and DT_RUNPATH. NULL if there is none. */
const char *cxp_dynamic_string(const CxpDynamic *self, uint64_t tag);
/* The names of the libraries that it asks for, in order. */
GPtrArray *cxp_dynamic_needed(const CxpDynamic *self);

/* The names of symbol versions, by their number. Some are NULL. */
GPtrArray *cxp_dynamic_versions(const CxpDynamic *self);
/* How many dynamic symbols the hash tables reach. */
uint64_t cxp_dynamic_symbol_count(const CxpDynamic *self);
