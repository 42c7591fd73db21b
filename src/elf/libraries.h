/* Finds libraries as the dynamic linker would, by reading files only. */
#pragma once
#include "elf/binary.h"

/* The path of the first library that @binary loads and that defines the symbol @name; NULL if none is found. */
char *cxp_libraries_find_definition(const CxpBinary *binary, const char *name);
