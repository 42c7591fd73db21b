/* Steps over the DIEs of a loaded unit. This is the scan's inner loop, hence inline. */
#pragma once
#include "scan/unit.h"
#include <dwarf.h>

typedef struct CxpWalk {
    CxpReader reader;
    const uint8_t *unit_start;
    const uint8_t *die;    /* the one last returned */
    const uint8_t *values; /* its own, after the code */
    CxpAbbrevs table;
} CxpWalk;

static inline CxpWalk cxp_walk_from(const CxpUnit *unit, uint32_t die_offset)
{
    CxpBytes bytes = cxp_unit_bytes(unit);
    return (CxpWalk){cxp_reader_at(bytes, die_offset), bytes.data, bytes.data, bytes.data, *unit->abbrevs};
}

static inline CxpWalk cxp_walk_new(const CxpUnit *unit)
{
    return cxp_walk_from(unit, unit->first_die);
}

static inline uint32_t cxp_walk_offset(const CxpWalk *self)
{
    return (uint32_t)(self->die - self->unit_start);
}

static inline void cxp_walk_skip_steps(CxpWalk *self, const CxpSkipStep *step)
{
    for (; step->form; step++) {
        if (step->form == DW_FORM_exprloc) {
            cxp_reader_take(&self->reader, cxp_reader_uleb(&self->reader));
        } else if (step->form == DW_FORM_string) {
            while (cxp_reader_u8(&self->reader))
                ;
        } else {
            /* A copy, so that the reader itself can stay in registers. */
            CxpReader reader = self->reader;
            unsigned form = step->form;
            cxp_form_read(&reader, &form, self->table.sizes);
            self->reader = reader;
        }
        cxp_reader_take(&self->reader, step->then_skip);
    }
}

/* Passes over the next DIE, or the zero that ends a list of children. NULL at the end, and on damage. */
static inline const CxpAbbrev *cxp_walk_next(CxpWalk *self)
{
    if (G_UNLIKELY(self->reader.at == self->reader.end))
        return NULL;
    self->die = self->reader.at;
    uint64_t code = G_LIKELY(*self->die < 0x80) ? *self->reader.at++ : cxp_reader_uleb(&self->reader);
    if (G_UNLIKELY(code >= self->table.count || self->table.by_code[code].role == CXP_DIE_INVALID)) {
        cxp_reader_fail(&self->reader);
        return NULL;
    }
    const CxpAbbrev *abbrev = &self->table.by_code[code];
    self->values = self->reader.at;
    cxp_reader_take(&self->reader, abbrev->skip);
    if (abbrev->first_step)
        cxp_walk_skip_steps(self, self->table.steps + abbrev->first_step);
    return abbrev;
}

/* After a DIE that tells their end: passes over its children, unless what it says is impossible. */
static inline bool cxp_walk_skip_children(CxpWalk *self)
{
    CxpReader last = {self->reader.at - sizeof(uint32_t), self->reader.at, false};
    uint64_t length = cxp_reader_u32(&last) - (uint64_t)(self->reader.at - self->unit_start);
    if (length - 1 >= cxp_reader_left(&self->reader) || self->reader.at[length - 1] != 0)
        return false;
    self->reader.at += length;
    return true;
}

/* Passes over all that is under the DIE last returned. */
static inline void cxp_walk_skip_under(CxpWalk *self, const CxpAbbrev *abbrev)
{
    for (int64_t depth = 0; abbrev; abbrev = cxp_walk_next(self)) {
        if (!abbrev->tells_end || !cxp_walk_skip_children(self))
            depth += abbrev->depth_change;
        if (depth == 0)
            return;
    }
}

/* Where in the unit a clue of the DIE last returned leads. 0 unless it has the usual form and a fixed place. */
static inline uint32_t cxp_walk_peek_reference(const CxpWalk *self, CxpCluePlace place)
{
    if (place.form != DW_FORM_ref4 || place.offset == CXP_NO_FIXED_OFFSET)
        return 0;
    CxpReader values = {self->values, self->reader.at, false};
    cxp_reader_take(&values, place.offset);
    return cxp_reader_u32(&values);
}

/* Whether the walk reached the end of the unit. */
static inline bool cxp_walk_finish(const CxpWalk *self, const CxpUnit *unit, GError **error)
{
    return !self->reader.failed ||
           cxp_unit_fail(unit, cxp_walk_offset(self), "an entry has an unknown code, or runs past its unit", error);
}
