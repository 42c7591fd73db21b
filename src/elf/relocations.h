/* What the dynamic linker will put into a slot of the GOT, where that is an address in the same file. */
#pragma once
#include "elf/file.h"

typedef struct CxpRelocations CxpRelocations;

CxpRelocations *cxp_relocations_new(const CxpElfFile *file);
void cxp_relocations_free(CxpRelocations *self);

/* 0 if the slot at @addr gets no such address. */
uint64_t cxp_relocations_target(const CxpRelocations *self, uint64_t addr);
/* The slot through which the code reaches the variable @symbol, wherever that ends up; 0 if there is none. */
uint64_t cxp_relocations_data_slot(const CxpRelocations *self, const char *symbol);
/* The same for the variable that the file defines at @addr. */
uint64_t cxp_relocations_data_slot_at(const CxpRelocations *self, uint64_t addr);
