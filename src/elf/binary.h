/* A program as it is shipped: the file that runs, its debug files, and where its code is loaded. */
#pragma once
#include "base/range.h"
#include "cxxprobe.h"
#include "elf/layout.h"
#include "elf/symbols.h"

typedef struct CxpBinary CxpBinary;

/* Opens only the file that runs. Refuses what cannot run: a debug file, an object file. Copies @options. */
CxpBinary *cxp_binary_open(const char *path, const CxxprobeProgramOptions *options, GError **error);
void cxp_binary_free(CxpBinary *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpBinary, cxp_binary_free)

CxpElfFile *cxp_binary_file(const CxpBinary *self);
const CxpLayout *cxp_binary_layout(const CxpBinary *self);
/* The path to give the kernel: absolute, with links resolved, unless only a link in /proc leads to the file. */
const char *cxp_binary_path(const CxpBinary *self);
/* The path as the program itself sees it. It differs for a container's file or a deleted one: name groups after it. */
const char *cxp_binary_own_path(const CxpBinary *self);
/* EM_X86_64, EM_AARCH64, ... */
unsigned cxp_binary_machine(const CxpBinary *self);
const CxxprobeProgramOptions *cxp_binary_options(const CxpBinary *self);

/* The file with the program's DWARF, which may be the program itself. Looks on the first call only. True with
 * *@file NULL if there is none; false if the file that the user named is unusable. */
bool cxp_binary_debug_file(CxpBinary *self, CxpElfFile **file, GError **error);
/* Likewise the supplementary file that the debug file names (.gnu_debugaltlink, .debug_sup); false if it is missing. */
bool cxp_binary_supplement(CxpBinary *self, CxpElfFile **file, GError **error);
/* Opens a .dwo or .dwp of the program, wherever its root or symfs puts @path. The caller owns it. */
CxpElfFile *cxp_binary_open_companion(const CxpBinary *self, const char *path, GError **error);
bool cxp_binary_stat_companion(const CxpBinary *self, const char *path, struct stat *status);
/* Makes @other one of the program's files, for the check below. Debug files and companions are already. */
void cxp_binary_include(const CxpBinary *self, CxpMapped *other);
/* False, in place of any earlier *@error, once one of its files has been cut short. Answers may be wrong from then on.
 */
bool cxp_binary_check_whole(const CxpBinary *self, GError **error);
/* What to do about missing debug info, as a sentence: which package to install, say. */
char *cxp_binary_debug_advice(const CxpBinary *self);

/* The symbols of the program, its debug file and its MiniDebugInfo together. Borrowed. */
CxpSymbols *cxp_binary_symbols(CxpBinary *self, GError **error);

/* Whether @addr is inside an executable section other than a PLT. Linker tombstones are not. */
bool cxp_binary_is_code(const CxpBinary *self, uint64_t addr);
/* False if no byte of the file is loaded there. */
bool cxp_binary_offset_of(const CxpBinary *self, uint64_t addr, uint64_t *file_offset);
bool cxp_binary_address_of(const CxpBinary *self, uint64_t file_offset, uint64_t *addr);
/* The file's bytes from @addr to the end of its segment; empty if there are none. */
CxpBytes cxp_binary_bytes_at(const CxpBinary *self, uint64_t addr);
