/* A point's reads as the fields of a tracefs event, and back.
 *
 * tracefs does not say when a load fails: a number is then 0, or stale if a load before it failed. So each pointer on
 * the way is recorded too, and a 0 is believed only if a string could be fetched from the same address. */
#pragma once
#include "base/reader.h"
#include "live/record.h"

typedef enum CxpFieldType {
    CXP_FIELD_64,
    CXP_FIELD_32,
    CXP_FIELD_16,
    CXP_FIELD_8,
    CXP_FIELD_STRING,
    CXP_FIELD_BLOCK, /* CXP_MAX_ELEMENTS bytes */
    CXP_FIELD_TYPES,
} CxpFieldType;

/* How many fields of each type an event has. They come in the order of the types. */
typedef struct CxpEventLayout {
    unsigned counts[CXP_FIELD_TYPES];
} CxpEventLayout;

typedef struct CxpFetch CxpFetch;

/* @point must outlive it. Its @index becomes the first field. */
CxpFetch *cxp_fetch_new(const CxpPoint *point, uint32_t index, GError **error);
void cxp_fetch_free(CxpFetch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpFetch, cxp_fetch_free)

/* The least that it needs. The other functions take any layout that has at least as many fields of each type. */
CxpEventLayout cxp_fetch_layout(const CxpFetch *self);
/* Appends " NAME=FETCH:TYPE" for each field. */
void cxp_fetch_append(const CxpFetch *self, const CxpEventLayout *layout, GString *definition);
/* Fills the slots and the thread's name. @entry is what the kernel recorded, with the fields from @start on. */
void cxp_fetch_decode(const CxpFetch *self, const CxpEventLayout *layout, CxpBytes entry, size_t start,
                      CxpLiveRecord *record);
