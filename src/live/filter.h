/* A condition at one point: its words are that site's values, and it decides on each hit. */
#pragma once
#include "live/condition.h"
#include "live/decoder.h"

/* In this order, "and" is the lesser of two and "or" the greater. */
typedef enum CxpTruth {
    CXP_TRUTH_FALSE,
    CXP_TRUTH_UNKNOWN, /* it hangs on a value that is absent, unreadable or cut */
    CXP_TRUTH_TRUE,
} CxpTruth;

typedef struct CxpHitFilter CxpHitFilter;

typedef struct CxpValueFinder {
    const CxpValue *(*find)(void *data, const char *word); /* NULL if the site has no such value */
    void *data;
} CxpValueFinder;

/* Adds the reads to @point. @condition and the values must outlive it. INVALID if it compares a string with a number.
 */
CxpHitFilter *cxp_hit_filter_new(const GArray *condition, CxpValueFinder finder, CxpPoint *point, uint32_t string_size,
                                 GError **error);
void cxp_hit_filter_free(CxpHitFilter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpHitFilter, cxp_hit_filter_free)

CxpTruth cxp_hit_filter_decide(const CxpHitFilter *self, const CxpLiveRecord *record);
