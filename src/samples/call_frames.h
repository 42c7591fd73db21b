/* What libdwfl is shown of a program.
 *
 * Wherever .eh_frame has no answer, libdwfl opens all of a file's DWARF to look for .debug_frame, and inflates every
 * section on the way. So it gets a file of its own that holds the call frame information and nothing else. */
#pragma once
#include "elf/binary.h"

/* A file in memory with @binary's .eh_frame, the .debug_frame of it or its debug file, and one segment that spans its
 * code. NULL if it cannot be made. */
CxpElfFile *cxp_call_frames_file(CxpBinary *binary);
