/* MiniDebugInfo: the symbols that stripping removed, kept as an xz-compressed ELF file in .gnu_debugdata. */
#pragma once
#include "elf/file.h"

/* True with *@file NULL if @program has none. */
bool cxp_mini_debug_open(const CxpElfFile *program, CxpElfFile **file, GError **error);
