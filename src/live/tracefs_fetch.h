/* A point's reads as the fields of a tracefs event, and back.
 *
 * A definition can only load, so the registers and loads of a formula become fields, and we do the arithmetic.
 * tracefs does not say when a load fails: a number is then 0, or stale if a load before it failed. So each pointer on
 * the way is recorded too, and a 0 is believed only if a string could be fetched from the same address.
 * Nor does it say when it cuts a string for lack of room. Then none is left for the last, which is there to tell. */
#pragma once
#include "base/reader.h"
#include "live/record.h"

#define CXP_FIRST_FIELD_NAME "f0"

typedef enum CxpFieldType {
    CXP_FIELD_POINT,
    CXP_FIELD_STRING, /* early: before Linux 6.5, a number that could not be loaded misplaced the strings after it */
    CXP_FIELD_64,
    CXP_FIELD_32,
    CXP_FIELD_16,
    CXP_FIELD_8,
    CXP_FIELD_BLOCK, /* CXP_MAX_ELEMENTS bytes */
    CXP_FIELD_TYPES,
} CxpFieldType;

/* How many fields of each type an event has. They come in the order of the types. */
typedef struct CxpEventLayout {
    unsigned counts[CXP_FIELD_TYPES];
} CxpEventLayout;

/* Whether it is within the kernel's limits. */
bool cxp_event_layout_fits(const CxpEventLayout *self);

typedef struct CxpFetch CxpFetch;

/* @point must outlive it. Its @index becomes the first field. */
CxpFetch *cxp_fetch_new(const CxpPoint *point, uint32_t index);
void cxp_fetch_free(CxpFetch *self);

/* False if a read loads from an address that has to be computed. That read always fails. */
bool cxp_fetch_is_whole(const CxpFetch *self);
/* The least that it needs. The other functions take any layout that has at least as many fields of each type. */
CxpEventLayout cxp_fetch_layout(const CxpFetch *self);
/* Appends " NAME=FETCH:TYPE" for each field. */
void cxp_fetch_append(const CxpFetch *self, const CxpEventLayout *layout, GString *definition);
/* Fills the slots and the thread's name. @bytes is what the kernel recorded, with the fields from @start on.
 * @site_address is where the probe is in that process. */
void cxp_fetch_decode(const CxpFetch *self, const CxpEventLayout *layout, CxpBytes bytes, size_t start,
                      uint64_t site_address, CxpLiveRecord *record);
