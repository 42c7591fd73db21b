/* One mapped ELF file: a program, a debug file, a .dwo. It owns its sections, inflated or not. */
#pragma once
#include "elf/section.h"
#include <gelf.h>
#include <sys/stat.h>

typedef struct CxpElfFile CxpElfFile;

/* Refuses what is not a regular, whole, little-endian ELF file. Messages begin with @path. */
CxpElfFile *cxp_elf_file_open(const char *path, GError **error);
/* The same for an open file, whose descriptor it takes over even on failure. @path is only its name. */
CxpElfFile *cxp_elf_file_adopt(int fd, const char *path, GError **error);
void cxp_elf_file_free(CxpElfFile *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpElfFile, cxp_elf_file_free)

const char *cxp_elf_file_path(const CxpElfFile *self);
const struct stat *cxp_elf_file_stat(const CxpElfFile *self);
Elf *cxp_elf_file_elf(const CxpElfFile *self);
CxpMapped *cxp_elf_file_mapped(const CxpElfFile *self);
CxpBytes cxp_elf_file_bytes(const CxpElfFile *self);
/* In hex; NULL if it has none. */
const char *cxp_elf_file_build_id(const CxpElfFile *self);

/* NULL if the file has no bytes for it. ".debug_info" also finds ".zdebug_info". */
CxpSection *cxp_elf_file_section(const CxpElfFile *self, const char *name);
/* Every section that has bytes, as CxpSection. */
const GPtrArray *cxp_elf_file_sections(const CxpElfFile *self);

/* Text that changes whenever the file is written to or replaced. */
char *cxp_file_stamp(const struct stat *status);
char *cxp_build_id_text(CxpBytes id);
