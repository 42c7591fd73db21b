#include "scan/origin.h"

static CxpOrigin origin_at(uint64_t info_offset, bool is_in_supplement)
{
    return MIN(info_offset, UINT64_MAX >> 1) << 1 | is_in_supplement;
}

/* 0 for a reference that the scan does not follow: one to a type unit. */
static CxpOrigin target_of(const CxpUnit *from, bool is_in_supplement, const CxpAttribute *reference)
{
    switch (cxp_form_reach(reference->form)) {
    case CXP_REACH_UNIT:
        return origin_at(from->offset + reference->value, is_in_supplement);
    case CXP_REACH_FILE:
        return origin_at(reference->value, is_in_supplement);
    case CXP_REACH_SUPPLEMENT:
        return origin_at(reference->value, true);
    default:
        return 0;
    }
}

static CxpOrigin follow(const CxpOriginReader *self, const CxpUnit *from, const CxpAttribute *reference)
{
    return target_of(from, from->owner != self->unit->owner, reference);
}

CxpOrigin cxp_origin_named_by(const CxpUnit *unit, const CxpAttribute *reference)
{
    return target_of(unit, false, reference);
}

bool cxp_origin_of(CxpOriginReader *self, const CxpBody *body, CxpOrigin *origin, GError **error)
{
    *origin = origin_at(self->unit->offset + (body->origin ? body->origin : body->die_offset), false);
    if (body->origin)
        return true;
    CxpAttributes attributes;
    CxpAttribute reference;
    if (!cxp_attributes_init(&attributes, self->unit, body->die_offset, error))
        return false;
    CxpOrigin found =
        cxp_attributes_find(&attributes, CXP_CLUE_ORIGIN, &reference) ? follow(self, self->unit, &reference) : 0;
    *origin = found ? found : *origin;
    return true;
}

static bool holds(const CxpUnit *unit, const CxpUnits *table, uint64_t info_offset)
{
    return unit && unit->owner == table && info_offset - unit->offset < unit->size;
}

static CxpUnit *unit_of(CxpOriginReader *self, CxpOrigin origin, GError **error)
{
    CxpUnits *table = origin & 1 ? cxp_units_supplement(self->unit->owner) : self->unit->owner;
    if (holds(self->unit, table, origin >> 1))
        return self->unit;
    if (holds(self->last_other, table, origin >> 1))
        return self->last_other;
    if (!table) {
        cxp_unit_fail(self->unit, 0, "a unit refers to a supplementary file, but none is named", error);
        return NULL;
    }
    CxpUnit *unit = cxp_units_holding(table, origin >> 1, error);
    if (!unit || !cxp_unit_load(unit, error))
        return NULL;
    return self->last_other = unit;
}

static CxpText read_text(CxpAttributes *attributes, CxpClue clue, bool is_in_supplement)
{
    CxpAttribute attribute;
    CxpText text = cxp_attributes_find(attributes, clue, &attribute) ? cxp_text_of(attributes->unit, &attribute) : 0;
    return is_in_supplement ? cxp_text_in_supplement(text) : text;
}

bool cxp_origin_names(CxpOriginReader *self, CxpOrigin origin, CxpNames *names, GError **error)
{
    *names = (CxpNames){0};
    for (unsigned steps = 0; origin && !(names->name && names->linkage); steps++) {
        const CxpUnit *unit = unit_of(self, origin, error);
        CxpAttributes attributes;
        if (!unit || !cxp_attributes_init(&attributes, unit, (origin >> 1) - unit->offset, error))
            return false;
        if (steps == CXP_MAX_ORIGINS)
            return cxp_unit_fail(unit, attributes.die_offset, "a function's references go round in a circle", error);
        const CxpCluePlace *clues = attributes.abbrev->clues;
        if (!names->name && clues[CXP_CLUE_NAME].form)
            names->name = read_text(&attributes, CXP_CLUE_NAME, origin & 1);
        if (!names->linkage && clues[CXP_CLUE_LINKAGE].form)
            names->linkage = read_text(&attributes, CXP_CLUE_LINKAGE, origin & 1);
        CxpClue next = cxp_abbrev_next_clue(attributes.abbrev);
        CxpAttribute reference;
        origin =
            clues[next].form && cxp_attributes_find(&attributes, next, &reference) ? follow(self, unit, &reference) : 0;
        names->is_member |= clues[CXP_CLUE_SPECIFICATION].form != 0;
        if (!cxp_attributes_finish(&attributes, error))
            return false;
    }
    return true;
}
