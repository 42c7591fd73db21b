/* Functions that are only a jump to another. Where two functions have the same code but need two addresses, GCC makes
 * one of them that. It stays in the same object file, so only the code within half a megabyte is looked at. */
#pragma once
#include "program/program.h"

/* The symbols of those that jump to @entry, thunks aside. */
GPtrArray *cxp_forwarders_to(CxpProgram *program, uint64_t entry);
