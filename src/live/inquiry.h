/* From a trace's specs and condition, through the one resolver, to its agenda. */
#pragma once
#include "live/agenda.h"

typedef struct CxpInquiry CxpInquiry;

/* Fills @agenda, which borrows from the result. @options has no defaults left in it, and must outlive both. */
CxpInquiry *cxp_inquiry_new(const CxxprobeTraceOptions *options, CxpAgenda *agenda, GError **error);
void cxp_inquiry_free(CxpInquiry *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpInquiry, cxp_inquiry_free)
