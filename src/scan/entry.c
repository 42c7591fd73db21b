#include "scan/entry.h"

#include <dwarf.h>

/* A CxpText is an offset, then a bit for the supplement, then one of these plus 1. */
enum {
    IN_STR,
    IN_LINE_STR,
    IN_INFO,
    KIND_MASK = 3,
    SUPPLEMENT_BIT = 4,
    OFFSET_SHIFT = 3,
};

bool cxp_attributes_init(CxpAttributes *self, const CxpUnit *unit, uint64_t die_offset, GError **error)
{
    CxpBytes bytes = cxp_unit_bytes(unit);
    *self = (CxpAttributes){.unit = unit, .die_offset = die_offset, .unit_start = bytes.data};
    self->values = cxp_reader_at(bytes, die_offset);
    uint64_t code = cxp_reader_uleb(&self->values);
    const CxpAbbrevs *table = unit->abbrevs;
    self->abbrev = &table->by_code[code < table->count ? code : 0];
    if (die_offset < unit->first_die || self->abbrev == table->by_code || self->abbrev->role == CXP_DIE_INVALID)
        return cxp_unit_fail(unit, die_offset, "there is no entry where one should be", error);
    self->specs = cxp_reader_at(table->bytes, self->abbrev->specs);
    return true;
}

static bool read_value(const CxpAttributes *self, CxpReader *values, CxpAttribute *attribute)
{
    while (attribute->form == DW_FORM_indirect)
        attribute->form = (unsigned)cxp_reader_uleb(values);
    const uint8_t *start = values->at;
    CxpFormSizes sizes = self->unit->abbrevs->sizes;
    if (attribute->form == DW_FORM_ref4 || (attribute->form == DW_FORM_strp && sizes.offset_size == 4))
        attribute->value = cxp_reader_u32(values); /* nearly all that the scan reads */
    else
        attribute->value = cxp_form_read(values, &attribute->form, sizes);
    if (attribute->form == DW_FORM_string || attribute->form == DW_FORM_exprloc)
        attribute->value = (uint64_t)(start - self->unit_start);
    return !values->failed;
}

bool cxp_attributes_next(CxpAttributes *self, CxpAttribute *attribute)
{
    attribute->name = (unsigned)cxp_reader_uleb(&self->specs);
    attribute->form = (unsigned)cxp_reader_uleb(&self->specs);
    if (attribute->form != DW_FORM_implicit_const)
        return attribute->form && read_value(self, &self->values, attribute);
    attribute->value = (uint64_t)cxp_reader_sleb(&self->specs);
    return true;
}

bool cxp_attributes_find(CxpAttributes *self, CxpClue clue, CxpAttribute *attribute)
{
    CxpCluePlace place = self->abbrev->clues[clue];
    if (!place.form)
        return false;
    bool is_read = true;
    if (place.offset == CXP_NO_FIXED_OFFSET) {
        CxpAttributes rest = *self;
        for (unsigned number = 0; is_read && number <= place.number; number++)
            is_read = cxp_attributes_next(&rest, attribute);
    } else {
        CxpReader values = self->values;
        cxp_reader_take(&values, place.offset);
        attribute->form = place.form;
        is_read = read_value(self, &values, attribute);
    }
    self->values.failed |= !is_read;
    return is_read;
}

bool cxp_attributes_finish(const CxpAttributes *self, GError **error)
{
    return !self->values.failed || cxp_unit_fail(self->unit, self->die_offset, "an entry runs past its unit", error);
}

static CxpText text_at(unsigned kind, uint64_t offset)
{
    return MIN(offset, UINT64_MAX >> OFFSET_SHIFT) << OFFSET_SHIFT | (kind + 1);
}

static CxpText indexed_text(const CxpUnit *unit, uint64_t index)
{
    CxpBytes offsets;
    bool ready = cxp_unit_section(unit, CXP_DEBUG_STR_OFFSETS, &offsets, NULL);
    CxpReader reader = {0};
    uint64_t offset = cxp_reader_look_up(&reader, offsets, unit->str_offsets_base, index, unit->offset_size);
    return text_at(IN_STR, ready && !reader.failed ? offset : UINT64_MAX);
}

CxpText cxp_text_of(const CxpUnit *unit, const CxpAttribute *attribute)
{
    switch (attribute->form) {
    case DW_FORM_strp:
        return text_at(IN_STR, attribute->value);
    case DW_FORM_line_strp:
        return text_at(IN_LINE_STR, attribute->value);
    case DW_FORM_string:
        return text_at(IN_INFO, unit->offset + attribute->value);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return cxp_text_in_supplement(text_at(IN_STR, attribute->value));
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return indexed_text(unit, attribute->value);
    default:
        return 0;
    }
}

CxpText cxp_text_in_supplement(CxpText text)
{
    return text ? text | SUPPLEMENT_BIT : 0;
}

bool cxp_texts_init(CxpTexts *self, const CxpUnits *units, GError **error)
{
    *self = (CxpTexts){0};
    for (size_t file = 0; units && file < G_N_ELEMENTS(self->sections); file++) {
        CxpBytes *sections = self->sections[file];
        const CxpUnitSource *source = cxp_units_source(units);
        if (!cxp_section_read_strings(source->sections[CXP_DEBUG_STR], &sections[IN_STR], error) ||
            !cxp_section_read_strings(source->sections[CXP_DEBUG_LINE_STR], &sections[IN_LINE_STR], error) ||
            !cxp_units_section(units, CXP_DEBUG_INFO, 0, 0, &sections[IN_INFO], error))
            return false;
        units = cxp_units_supplement(units);
    }
    return true;
}

const char *cxp_texts_get(const CxpTexts *self, CxpText text)
{
    if (!(text & KIND_MASK))
        return NULL;
    uint64_t kind = (text & KIND_MASK) - 1;
    CxpBytes section = self->sections[(text & SUPPLEMENT_BIT) != 0][kind];
    uint64_t offset = text >> OFFSET_SHIFT;
    if (offset >= section.size || (kind == IN_INFO && !memchr(section.data + offset, 0, section.size - offset)))
        return NULL;
    return (const char *)section.data + offset;
}
