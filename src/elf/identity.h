/* What a file says about the debug file that belongs to it, and whether a given file is that one. */
#pragma once
#include "elf/file.h"

typedef struct CxpDebugLink {
    const char *name; /* borrowed from the file; NULL if it has no link */
    uint32_t crc;     /* of a program's debug file */
    CxpBytes id;      /* of a supplementary file */
} CxpDebugLink;

/* .gnu_debuglink */
CxpDebugLink cxp_debug_link_read(const CxpElfFile *program);
/* .gnu_debugaltlink, or DWARF 5's .debug_sup */
CxpDebugLink cxp_supplement_link_read(const CxpElfFile *debug_file);

typedef enum CxpKinship {
    CXP_OTHER_BUILD,
    CXP_SAME_LAYOUT, /* nothing proves more than that all sections have the same place and size */
    CXP_SAME_BUILD,
} CxpKinship;

CxpKinship cxp_debug_file_kinship(const CxpElfFile *program, const CxpElfFile *candidate);
CxpKinship cxp_supplement_kinship(const CxpElfFile *debug_file, const CxpElfFile *candidate);
