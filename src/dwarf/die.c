#include "dwarf/die.h"

#include "dwarf/raw.h"
#include <dwarf.h>

/* libdw would look for another unit in bytes that may not be inflated yet, and takes DW_FORM_ref_sup* for a reference
 * into the same file. */
static bool follow_once(CxpDwarf *dwarf, Dwarf_Attribute *reference, Dwarf_Die *target)
{
    if (!reference)
        return false;
    if (cxp_form_reach(reference->form) == CXP_REACH_UNIT)
        return dwarf_formref_die(reference, target) != NULL;
    CxpDieAddress found;
    return cxp_raw_target(dwarf, cxp_raw_attribute_from_libdw(dwarf, reference), &found) &&
           cxp_dwarf_die(dwarf, found.unit, found.die_offset, target, NULL);
}

bool cxp_die_follow(CxpDwarf *dwarf, Dwarf_Attribute *reference, Dwarf_Die *target)
{
    Dwarf_Die found;
    if (!follow_once(dwarf, reference, &found))
        return false;
    Dwarf_Attribute signature;
    if (!dwarf_hasattr(&found, DW_AT_signature) ||
        !follow_once(dwarf, dwarf_attr(&found, DW_AT_signature, &signature), target))
        *target = found;
    return true;
}

bool cxp_die_origin(CxpDwarf *dwarf, Dwarf_Die *die, Dwarf_Die *origin)
{
    /* dwarf_hasattr() reads only the abbreviation, and is much the cheaper. */
    unsigned name = dwarf_hasattr(die, DW_AT_abstract_origin) ? DW_AT_abstract_origin : DW_AT_specification;
    Dwarf_Attribute reference;
    return dwarf_hasattr(die, name) && cxp_die_follow(dwarf, dwarf_attr(die, name, &reference), origin);
}

Dwarf_Die cxp_die_declaration(CxpDwarf *dwarf, Dwarf_Die *die)
{
    Dwarf_Die at = *die;
    for (unsigned steps = 0; steps < CXP_MAX_ORIGINS && cxp_die_origin(dwarf, &at, &at); steps++)
        ;
    return at;
}

Dwarf_Attribute *cxp_die_attr(CxpDwarf *dwarf, Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute)
{
    dwarf_tag(die); /* looks the abbreviation up once, in the caller's copy */
    Dwarf_Die at = *die;
    for (unsigned steps = 0; steps < CXP_MAX_ORIGINS; steps++) {
        if (dwarf_hasattr(&at, name))
            return dwarf_attr(&at, name, attribute);
        if (!cxp_die_origin(dwarf, &at, &at))
            break;
    }
    return NULL;
}

bool cxp_die_reference(CxpDwarf *dwarf, Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return cxp_die_follow(dwarf, cxp_die_attr(dwarf, die, name, &attribute), target);
}

uint64_t cxp_die_number(CxpDwarf *dwarf, Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(cxp_die_attr(dwarf, die, name, &attribute), &value) == 0 ? value : otherwise;
}

bool cxp_die_flag(CxpDwarf *dwarf, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    bool flag = false;
    return dwarf_formflag(cxp_die_attr(dwarf, die, name, &attribute), &flag) == 0 && flag;
}

const char *cxp_die_name(CxpDwarf *dwarf, Dwarf_Die *die)
{
    return cxp_raw_name(dwarf, cxp_raw_from_libdw(dwarf, die));
}

const char *cxp_die_linkage_name(CxpDwarf *dwarf, Dwarf_Die *die)
{
    return cxp_raw_linkage_name(dwarf, cxp_raw_from_libdw(dwarf, die));
}

CxpCode cxp_die_code(CxpDwarf *dwarf, Dwarf_Die *die)
{
    CxpDieAddress address = cxp_raw_from_libdw(dwarf, die);
    CxpCode code;
    if (!cxp_code_read(&code, &(CxpRangeReader){0}, address.unit, address.die_offset, NULL)) {
        g_array_set_size(code.ranges, 0);
        code.has_entry = false;
    }
    return code;
}

bool cxp_die_holds(CxpDwarf *dwarf, Dwarf_Die *die, uint64_t addr)
{
    g_auto(CxpCode) code = cxp_die_code(dwarf, die);
    return cxp_ranges_hold(code.ranges, addr);
}
