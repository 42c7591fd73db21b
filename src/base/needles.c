#include "base/needles.h"

#include <stdint.h>

#define SLOT_BITS 16

/* Texts are chained by a hash of their first bytes. A link is an index plus 1. */
struct CxpNeedles {
    const GPtrArray *texts;
    guint *next;
    guint first[1 << SLOT_BITS];
};

static uint32_t slot_of(const char *text)
{
    uint32_t start;
    memcpy(&start, text, sizeof start);
    return start * UINT32_C(0x9e3779b1) >> (32 - SLOT_BITS);
}

CxpNeedles *cxp_needles_new(const GPtrArray *texts)
{
    CxpNeedles *self = g_new0(CxpNeedles, 1);
    self->texts = texts;
    self->next = g_new(guint, texts->len);
    for (guint i = 0; i < texts->len; i++) {
        guint *first = &self->first[slot_of(texts->pdata[i])];
        self->next[i] = *first;
        *first = i + 1;
    }
    return self;
}

void cxp_needles_free(CxpNeedles *self)
{
    if (!self)
        return;
    g_free(self->next);
    g_free(self);
}

void cxp_needles_find(const CxpNeedles *self, const char *haystack, GArray *found)
{
    g_array_set_size(found, 0);
    for (const char *at = haystack, *end = at + strlen(at); end - at >= CXP_MIN_NEEDLE_BYTES; at++) {
        for (guint link = self->first[slot_of(at)]; link; link = self->next[link - 1]) {
            guint index = link - 1;
            const char *text = self->texts->pdata[index];
            if (strncmp(at, text, strlen(text)) == 0)
                g_array_append_val(found, index);
        }
    }
}
