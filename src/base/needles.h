/* Looks for many short texts at once, in one pass over each haystack. */
#pragma once
#include <glib.h>

#define CXP_MIN_NEEDLE_BYTES 4

typedef struct CxpNeedles CxpNeedles;

/* Borrows @texts, none of which is shorter than CXP_MIN_NEEDLE_BYTES. */
CxpNeedles *cxp_needles_new(const GPtrArray *texts);
void cxp_needles_free(CxpNeedles *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpNeedles, cxp_needles_free)

/* Sets @found to the guint index of a text for each place where @haystack has it. */
void cxp_needles_find(const CxpNeedles *self, const char *haystack, GArray *found);
