/* The values that the words of a condition stand for: those that the spec records, or else any that it could. */
#pragma once
#include "live/filter.h"
#include "probe/resolve.h"

typedef struct CxpWords CxpWords;

CxpWords *cxp_words_new(void);
void cxp_words_free(CxpWords *self);

/* For one probe, until the next call. The values last as long as @self and @answer do. */
CxpValueFinder cxp_words_finder(CxpWords *self, const CxpAnswer *answer, const CxpProbe *probe);
/* In the end: a word that no probe has is an error, and one that a whole spec lacks is worth a warning. */
bool cxp_words_check(const CxpWords *self, const CxxprobeListener *listener, GError **error);
