/* The inflated bytes of a compressed section. They have an address that never changes, and only those that somebody has
 * asked for are there, since fresh memory can cost more than inflating. Threads may share it.
 *
 * The stream is inflated in spans. Where parts may be left out, the inflater's state at the start of each span is kept,
 * so that such a part can be had later for the price of its span. */
#pragma once
#include "elf/inflater.h"

typedef struct CxpInflation CxpInflation;

typedef enum CxpRetention {
    CXP_KEEP_ALL,
    CXP_KEEP_UNTIL_DROPPED, /* for a section that is read through once, and then only here and there */
    CXP_KEEP_WHAT_IS_ASKED, /* for one that is only read here and there */
} CxpRetention;

/* Fills @room, an anonymous mapping of @size bytes, which is borrowed. */
CxpInflation *cxp_inflation_new(CxpBytes packed, uint32_t compression, uint8_t *room, size_t size);
void cxp_inflation_free(CxpInflation *self);
/* No other thread may be using it. */
void cxp_inflation_retain(CxpInflation *self, CxpRetention retention);

/* Makes the bytes from @start to @end ready. False if the stream is damaged. */
bool cxp_inflation_fill(CxpInflation *self, size_t start, size_t end);
bool cxp_inflation_is_whole(const CxpInflation *self);
/* How far the stream has been followed. */
size_t cxp_inflation_reach(const CxpInflation *self);
/* Follows it for one more span. False if it is at its end or damaged, or another thread is doing so. */
bool cxp_inflation_advance(CxpInflation *self);
/* Faults in the memory of the span after that thread's. False if there is nothing to do. */
bool cxp_inflation_pave(CxpInflation *self);
/* Gives back the whole pages in the range, until the next fill of them. False if it keeps them. */
bool cxp_inflation_drop(CxpInflation *self, size_t start, size_t end);
