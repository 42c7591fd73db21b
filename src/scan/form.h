/* DWARF's forms: how long each is, and the number that it holds. */
#pragma once
#include "base/reader.h"

typedef struct CxpFormSizes {
    uint8_t version, offset_size, address_size;
} CxpFormSizes;

enum {
    CXP_FORM_VARIES = -1,
    CXP_FORM_UNKNOWN = -2,
};

int cxp_form_size(unsigned form, CxpFormSizes sizes);

/* Passes over one value, and returns its number, or 0 for a block or a string. An unknown form fails @reader.
 * DW_FORM_indirect is replaced in *@form. */
uint64_t cxp_form_read(CxpReader *reader, unsigned *form, CxpFormSizes sizes);
