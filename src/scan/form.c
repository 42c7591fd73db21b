#include "scan/form.h"

int cxp_form_size(unsigned form, CxpFormSizes sizes)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return sizes.address_size;
    case DW_FORM_ref_addr:
        return sizes.version == 2 ? sizes.address_size : sizes.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return sizes.offset_size;
    case DW_FORM_string:
    case DW_FORM_block:
    case DW_FORM_block1:
    case DW_FORM_block2:
    case DW_FORM_block4:
    case DW_FORM_exprloc:
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
    case DW_FORM_indirect:
        return CXP_FORM_VARIES;
    default:
        return CXP_FORM_UNKNOWN;
    }
}

uint64_t cxp_form_read(CxpReader *reader, unsigned *form, CxpFormSizes sizes)
{
    while (*form == DW_FORM_indirect)
        *form = (unsigned)cxp_reader_uleb(reader);
    int size = cxp_form_size(*form, sizes);
    if (size == 4)
        return cxp_reader_u32(reader);
    if (size == 1)
        return cxp_reader_u8(reader);
    if (size >= 0 && size <= 8)
        return *form == DW_FORM_flag_present ? 1 : cxp_reader_uint(reader, (size_t)size);
    switch (*form) {
    case DW_FORM_string:
        cxp_reader_string(reader);
        return 0;
    case DW_FORM_block1:
        cxp_reader_take(reader, cxp_reader_u8(reader));
        return 0;
    case DW_FORM_block2:
        cxp_reader_take(reader, cxp_reader_u16(reader));
        return 0;
    case DW_FORM_block4:
        cxp_reader_take(reader, cxp_reader_u32(reader));
        return 0;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cxp_reader_take(reader, cxp_reader_uleb(reader));
        return 0;
    default:
        if (size == CXP_FORM_VARIES)
            return cxp_reader_leb(reader, *form == DW_FORM_sdata);
        cxp_reader_take(reader, size == CXP_FORM_UNKNOWN ? UINT64_MAX : (uint64_t)size);
        return 0;
    }
}
