#include "dwarf/raw.h"

CxpDieAddress cxp_raw_from_libdw(CxpDwarf *dwarf, const Dwarf_Die *die)
{
    return (CxpDieAddress){cxp_dwarf_unit_of(dwarf, die), (uint32_t)dwarf_cuoffset((Dwarf_Die *)die)};
}

CxpRawAttribute cxp_raw_attribute_from_libdw(CxpDwarf *dwarf, const Dwarf_Attribute *attribute)
{
    CxpRawAttribute raw = {cxp_dwarf_unit_of(dwarf, &(Dwarf_Die){.cu = attribute->cu}), {.form = attribute->form}};
    CxpBytes bytes = cxp_unit_bytes(raw.unit);
    CxpReader reader = cxp_reader_at(bytes, (uint64_t)(attribute->valp - bytes.data));
    raw.is.value = cxp_form_read(&reader, &raw.is.form, raw.unit->abbrevs->sizes);
    raw.is.form = reader.failed ? 0 : raw.is.form;
    return raw;
}

static bool open_die(CxpAttributes *attributes, CxpDieAddress die)
{
    return die.unit && cxp_attributes_init(attributes, die.unit, die.die_offset, NULL);
}

unsigned cxp_raw_tag(CxpDieAddress die)
{
    CxpAttributes attributes;
    return open_die(&attributes, die) ? attributes.abbrev->tag : 0;
}

CxpRawAttribute cxp_raw_own(CxpDieAddress die, unsigned name)
{
    CxpAttributes attributes;
    CxpAttribute attribute;
    for (bool is_open = open_die(&attributes, die); is_open && cxp_attributes_next(&attributes, &attribute);)
        if (attribute.name == name)
            return (CxpRawAttribute){die.unit, attribute};
    return (CxpRawAttribute){0};
}

/* Fills the gaps in @found with the DIE's own attributes. False if none is left. */
static bool fill_gaps(CxpDieAddress die, const unsigned *names, CxpRawAttribute *found, size_t *gaps)
{
    CxpAttributes attributes;
    CxpAttribute attribute;
    for (bool is_open = open_die(&attributes, die); is_open && *gaps && cxp_attributes_next(&attributes, &attribute);)
        for (size_t i = 0; names[i]; i++)
            if (attribute.name == names[i] && !found[i].unit) {
                found[i] = (CxpRawAttribute){die.unit, attribute};
                --*gaps;
            }
    return *gaps;
}

void cxp_raw_find(CxpDwarf *dwarf, CxpDieAddress die, const unsigned *names, CxpRawAttribute *found)
{
    size_t gaps = 0;
    while (names[gaps])
        found[gaps++] = (CxpRawAttribute){0};
    for (unsigned steps = 0; steps < CXP_MAX_ORIGINS; steps++)
        if (!fill_gaps(die, names, found, &gaps) || !cxp_raw_origin(dwarf, die, &die))
            return;
}

const char *cxp_raw_string(CxpRawAttribute attribute)
{
    CxpTexts texts;
    return attribute.unit && cxp_texts_init(&texts, attribute.unit->owner, NULL)
               ? cxp_texts_get(&texts, cxp_text_of(attribute.unit, &attribute.is))
               : NULL;
}

static bool enter(CxpUnit *unit, uint64_t die_offset, CxpDieAddress *die)
{
    if (!unit || die_offset < unit->first_die || die_offset >= unit->size)
        return false;
    *die = (CxpDieAddress){unit, (uint32_t)die_offset};
    return true;
}

static bool enter_table(CxpUnits *table, uint64_t info_offset, CxpDieAddress *die)
{
    CxpUnit *unit = table ? cxp_units_holding(table, info_offset, NULL) : NULL;
    return unit && cxp_unit_load(unit, NULL) && enter(unit, info_offset - unit->offset, die);
}

bool cxp_raw_target(CxpDwarf *dwarf, CxpRawAttribute reference, CxpDieAddress *target)
{
    CxpUnit *unit = reference.unit;
    switch (cxp_form_reach(reference.is.form)) {
    case CXP_REACH_UNIT:
        return enter(unit, reference.is.value, target);
    case CXP_REACH_FILE:
        return enter_table(cxp_units_source(unit->owner)->is_types ? cxp_dwarf_unit_table(dwarf) : unit->owner,
                           reference.is.value, target);
    case CXP_REACH_SUPPLEMENT:
        return enter_table(cxp_units_supplement(unit->owner), reference.is.value, target);
    case CXP_REACH_TYPE_UNIT:
        unit = cxp_dwarf_type_unit(dwarf, unit, reference.is.value);
        return unit && cxp_unit_load(unit, NULL) && enter(unit, unit->type_offset, target);
    default:
        return false;
    }
}

/* The abbreviation knows where these attributes are, so the others need not be read. */
static CxpRawAttribute own_clue(CxpAttributes *attributes, CxpUnit *unit, CxpClue clue)
{
    CxpRawAttribute found = {.unit = unit};
    return cxp_attributes_find(attributes, clue, &found.is) ? found : (CxpRawAttribute){0};
}

static bool follow_origin(CxpDwarf *dwarf, CxpAttributes *attributes, CxpUnit *unit, CxpDieAddress *origin)
{
    return cxp_raw_target(dwarf, own_clue(attributes, unit, cxp_abbrev_next_clue(attributes->abbrev)), origin);
}

bool cxp_raw_origin(CxpDwarf *dwarf, CxpDieAddress die, CxpDieAddress *origin)
{
    CxpAttributes attributes;
    return open_die(&attributes, die) && follow_origin(dwarf, &attributes, die.unit, origin);
}

CxpDieAddress cxp_raw_declaration(CxpDwarf *dwarf, CxpDieAddress die)
{
    for (unsigned steps = 0; steps < CXP_MAX_ORIGINS && cxp_raw_origin(dwarf, die, &die); steps++)
        ;
    return die;
}

static const char *find_string(CxpDwarf *dwarf, CxpDieAddress die, CxpClue clue)
{
    CxpAttributes attributes;
    for (unsigned steps = 0; steps < CXP_MAX_ORIGINS && open_die(&attributes, die); steps++) {
        if (attributes.abbrev->clues[clue].form)
            return cxp_raw_string(own_clue(&attributes, die.unit, clue));
        if (!follow_origin(dwarf, &attributes, die.unit, &die))
            break;
    }
    return NULL;
}

const char *cxp_raw_name(CxpDwarf *dwarf, CxpDieAddress die)
{
    return find_string(dwarf, die, CXP_CLUE_NAME);
}

const char *cxp_raw_linkage_name(CxpDwarf *dwarf, CxpDieAddress die)
{
    return find_string(dwarf, die, CXP_CLUE_LINKAGE);
}

uint64_t cxp_raw_number(CxpDwarf *dwarf, CxpDieAddress die, unsigned name)
{
    CxpRawAttribute found = {0};
    cxp_raw_find(dwarf, die, (const unsigned[]){name, 0}, &found);
    return found.is.value;
}

static uint64_t language_of(CxpUnit *unit)
{
    return unit ? cxp_raw_own((CxpDieAddress){unit, unit->first_die}, DW_AT_language).is.value : 0;
}

CxpLanguage cxp_raw_language(CxpDwarf *dwarf, CxpDieAddress die)
{
    enum {
        LANG_CXX_17 = 0x2a,
        LANG_CXX_20 = 0x2b,
        LANG_C17 = 0x2c,
        LANG_CXX_23 = 0x3a,
        LANG_C23 = 0x3e,
    };
    /* A partial unit has no language, and with LTO only the declaration's unit has the right one. */
    switch (language_of(cxp_raw_declaration(dwarf, die).unit) ?: language_of(die.unit)) {
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case LANG_C17:
    case LANG_C23:
        return CXP_LANGUAGE_C;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case LANG_CXX_17:
    case LANG_CXX_20:
    case LANG_CXX_23:
        return CXP_LANGUAGE_CXX;
    case DW_LANG_Mips_Assembler:
        return CXP_LANGUAGE_ASSEMBLY;
    default:
        return CXP_LANGUAGE_OTHER;
    }
}

bool cxp_raw_is_unoptimised_gcc(CxpUnit *unit)
{
    const char *producer = cxp_raw_string(cxp_raw_own((CxpDieAddress){unit, unit->first_die}, DW_AT_producer));
    if (!producer || !g_str_has_prefix(producer, "GNU "))
        return false;
    const char *level = g_strrstr(producer, " -O");
    return level ? level[strlen(" -O")] == '0' : strstr(producer, " -") != NULL;
}
