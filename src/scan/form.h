/* DWARF's forms: how long each is, and the number that it holds. */
#pragma once
#include "base/reader.h"
#include <dwarf.h>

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

typedef enum CxpReach {
    CXP_REACH_NONE, /* the form is no reference */
    CXP_REACH_UNIT,
    CXP_REACH_FILE,
    CXP_REACH_SUPPLEMENT,
    CXP_REACH_TYPE_UNIT,
} CxpReach;

/* What a reference of this form counts from. */
static inline CxpReach cxp_form_reach(unsigned form)
{
    switch (form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        return CXP_REACH_UNIT;
    case DW_FORM_ref_addr:
        return CXP_REACH_FILE;
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        return CXP_REACH_SUPPLEMENT;
    default:
        return form == DW_FORM_ref_sig8 ? CXP_REACH_TYPE_UNIT : CXP_REACH_NONE;
    }
}

/* Passes over a record that starts with its length, which also tells the size of its offsets. Returns the rest of it.
 */
static inline CxpReader cxp_form_read_record(CxpReader *section, uint8_t *offset_size)
{
    uint64_t length = cxp_reader_u32(section);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return cxp_reader_slice(section, *offset_size == 8 ? cxp_reader_u64(section) : length);
}
