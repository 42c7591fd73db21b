/* The search for a program's separate debug file, and for the supplementary file that dwz leaves beside it.
 * Whatever is found has been checked to belong to this very build. */
#pragma once
#include "cxxprobe.h"
#include "elf/file.h"

/* A file, and the place from which the relative paths in it are to be read. */
typedef struct CxpFoundFile {
    CxpElfFile *file;
    const char *root;
    char *path; /* inside @root, with links resolved */
} CxpFoundFile;

void cxp_found_file_clear(CxpFoundFile *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CxpFoundFile, cxp_found_file_clear)

bool cxp_elf_file_has_dwarf(const CxpElfFile *file);

/* Leaves @found empty if there is none, or if @program holds its own DWARF. A file with symbols alone will do if no
 * other has DWARF. Fails only over the file that the options name. */
bool cxp_debug_file_find(const CxpFoundFile *program, const CxxprobeProgramOptions *options, CxpFoundFile *found,
                         GError **error);
/* Leaves @found empty if @debug_file names none. */
bool cxp_supplement_find(const CxpFoundFile *debug_file, const CxxprobeProgramOptions *options, CxpFoundFile *found,
                         GError **error);
