/* From an object to the values that show it: one for a number or a text, several for a struct. */
#pragma once
#include "value/object.h"

/* A struct is shown by at most this many of its members. */
#define CXP_MAX_PARTS 16

typedef struct CxpReading {
    CxpScene *scene;
    CxpValueMode mode;
    GPtrArray *values; /* CxpValue, added to. Their names are wishes, which need not be valid or unique */
    GPtrArray *guards; /* likewise */
} CxpReading;

/* Adds at least one value that is not absent, or fails and adds none. @object is used up. */
bool cxp_reading_add(const CxpReading *self, CxpObject *object, const char *name, const CxpCast *cast, GError **error);
/* Adds a finished value if it can be fetched in this mode. Takes it over in any case. */
bool cxp_reading_add_value(const CxpReading *self, CxpValue *value, GError **error);
/* Adds one that is absent for the reason in @failure. */
void cxp_reading_add_absence(const CxpReading *self, const char *name, const char *expression, const GError *failure);
