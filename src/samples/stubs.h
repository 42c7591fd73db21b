/* A program's PLT stubs. They have no symbols, and from some linkers no call frame information, but every call to a
 * library passes through one. */
#pragma once
#include "elf/binary.h"
#include "samples/spans.h"

/* By link-time address, from each stub's start to the end of its jump. The owner is the name of the function that it
 * leads to, which belongs to @binary. */
CxpSpans *cxp_stubs_find(CxpBinary *binary);
