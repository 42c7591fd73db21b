#include "elf/inflation.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#define SPAN_BYTES ((size_t)CXP_HUGE_PAGE_BYTES)
#define READ_AHEAD_SPANS 8
/* About what it takes to fault in as many small pages. */
#define MICROSECONDS_PER_HUGE_PAGE 1000

typedef struct Span {
    CxpInflater *inflater; /* one that stands at its start */
    bool is_busy;          /* a thread is inflating it, outside the lock */
} Span;

struct CxpInflation {
    CxpBytes packed;
    uint32_t compression;
    uint8_t *room;
    size_t size, page_bytes, span_count;
    atomic_size_t solid; /* all bytes before this are there */
    atomic_size_t reached_spans, paved_spans;
    atomic_bool has_huge_pages;
    _Atomic int64_t huge_page_credit; /* in microseconds */

    pthread_mutex_t lock;
    pthread_cond_t span_done;
    CxpRetention retention;
    Span *spans;
    bool *has_page;
    bool is_damaged;
};

CxpInflation *cxp_inflation_new(CxpBytes packed, uint32_t compression, uint8_t *room, size_t size)
{
    CxpInflation *self = g_new(CxpInflation, 1);
    *self = (CxpInflation){.packed = packed,
                           .compression = compression,
                           .room = room,
                           .size = size,
                           .page_bytes = (size_t)sysconf(_SC_PAGESIZE),
                           .span_count = (size + SPAN_BYTES - 1) / SPAN_BYTES,
                           .has_huge_pages = size >= SPAN_BYTES && madvise(room, size, MADV_HUGEPAGE) == 0,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .span_done = PTHREAD_COND_INITIALIZER};
    self->spans = g_new0(Span, self->span_count);
    self->has_page = g_new0(bool, size / self->page_bytes + 1);
    return self;
}

void cxp_inflation_free(CxpInflation *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->span_count; i++)
        cxp_inflater_free(self->spans[i].inflater);
    g_free(self->spans);
    g_free(self->has_page);
    g_free(self);
}

static void stop_huge_pages(CxpInflation *self)
{
    if (atomic_exchange(&self->has_huge_pages, false))
        madvise(self->room, self->size, MADV_NOHUGEPAGE);
}

static bool can_resume(const CxpInflation *self)
{
    return self->compression == ELFCOMPRESS_ZLIB;
}

void cxp_inflation_retain(CxpInflation *self, CxpRetention retention)
{
    if (self->size <= SPAN_BYTES || (retention == CXP_KEEP_WHAT_IS_ASKED && !can_resume(self)))
        return;
    self->retention = retention;
    /* The kernel frees a huge page only once all of it is dropped. */
    if (retention == CXP_KEEP_UNTIL_DROPPED)
        stop_huge_pages(self);
}

static size_t end_of_span(const CxpInflation *self, size_t span)
{
    return MIN((span + 1) * SPAN_BYTES, self->size);
}

/* Huge pages save a fifth of the time of inflating. But a virtual machine that has given its free ones back to the host
 * pays five times as much for them as for small ones, which it still has. */
static void fault_in(CxpInflation *self, size_t span)
{
    int64_t started = g_get_monotonic_time();
    madvise(self->room + span * SPAN_BYTES, end_of_span(self, span) - span * SPAN_BYTES, MADV_POPULATE_WRITE);
    self->huge_page_credit += MICROSECONDS_PER_HUGE_PAGE - (g_get_monotonic_time() - started);
    if (self->huge_page_credit < -MICROSECONDS_PER_HUGE_PAGE)
        stop_huge_pages(self);
}

/* Where the pages from @start on stop being there, or stop being missing; at most @end. */
static size_t end_of_run(const CxpInflation *self, size_t start, size_t end, bool are_there)
{
    size_t first = start / self->page_bytes, count = (end + self->page_bytes - 1) / self->page_bytes - first;
    const bool *other = start < end ? memchr(self->has_page + first, !are_there, count) : NULL;
    return other ? MAX(start, (size_t)(other - self->has_page) * self->page_bytes) : end;
}

static void mark_pages(CxpInflation *self, size_t start, size_t end, bool are_there)
{
    memset(self->has_page + start / self->page_bytes, are_there,
           (end - start + self->page_bytes - 1) / self->page_bytes);
    self->solid = are_there ? end_of_run(self, self->solid, self->size, true) : MIN(self->solid, start);
}

/* Lets go of the lock while it works. Pages that are there may have readers, and so are passed over. */
static bool inflate_runs(CxpInflation *self, CxpInflater *inflater, size_t span, bool keeps)
{
    bool ok = true;
    for (size_t at = span * SPAN_BYTES, end = end_of_span(self, span), next; ok && at < end; at = next) {
        bool is_there = self->has_page[at / self->page_bytes], stores = keeps && !is_there;
        next = end_of_run(self, at, end, is_there);
        bool needs_paving = stores && next - at == end - span * SPAN_BYTES && span + 1 != self->paved_spans;
        pthread_mutex_unlock(&self->lock);
        if (needs_paving)
            fault_in(self, span);
        ok = stores ? cxp_inflater_read(inflater, self->room + at, next - at, next == self->size)
                    : cxp_inflater_skip(inflater, next - at, next == self->size);
        pthread_mutex_lock(&self->lock);
        if (ok && stores)
            mark_pages(self, at, next, true);
    }
    return ok;
}

static CxpInflater *take_inflater(CxpInflation *self, size_t span)
{
    if (span == 0)
        return cxp_inflater_new(self->packed, self->compression);
    bool may_come_back = self->retention != CXP_KEEP_ALL && can_resume(self);
    return may_come_back ? cxp_inflater_copy(self->spans[span].inflater) : g_steal_pointer(&self->spans[span].inflater);
}

static void inflate_span(CxpInflation *self, size_t span, bool keeps)
{
    /* Such a stream starts over for any part, so it must not happen twice. */
    if (span < self->reached_spans && !can_resume(self))
        self->retention = CXP_KEEP_ALL;
    g_autoptr(CxpInflater) inflater = take_inflater(self, span);
    self->spans[span].is_busy = true;
    bool ok = inflate_runs(self, inflater, span, keeps);
    self->spans[span].is_busy = false;
    self->is_damaged |= !ok;
    if (ok && span + 1 < self->span_count && !self->spans[span + 1].inflater)
        self->spans[span + 1].inflater = g_steal_pointer(&inflater);
    if (ok)
        self->reached_spans = MAX(self->reached_spans, span + 1);
    pthread_cond_broadcast(&self->span_done);
}

/* Threads that want one span again are most likely on their way through all of them. */
static void wait_or_read_ahead(CxpInflation *self, size_t busy)
{
    for (size_t span = busy + 1; span <= busy + READ_AHEAD_SPANS && span < self->reached_spans; span++) {
        size_t end = end_of_span(self, span);
        if (self->spans[span].inflater && !self->spans[span].is_busy &&
            end_of_run(self, span * SPAN_BYTES, end, true) < end) {
            inflate_span(self, span, true);
            return;
        }
    }
    pthread_cond_wait(&self->span_done, &self->lock);
}

bool cxp_inflation_fill(CxpInflation *self, size_t start, size_t end)
{
    if (end <= self->solid)
        return true;
    pthread_mutex_lock(&self->lock);
    while ((start = end_of_run(self, start, end, true)) < end && !self->is_damaged) {
        size_t wanted = start / SPAN_BYTES, span = MIN(wanted, self->reached_spans);
        while (span && !self->spans[span].inflater && !self->spans[span].is_busy)
            span--;
        if (self->spans[span].is_busy)
            wait_or_read_ahead(self, span);
        else
            inflate_span(self, span, span == wanted || self->retention != CXP_KEEP_WHAT_IS_ASKED);
    }
    pthread_mutex_unlock(&self->lock);
    return start >= end;
}

bool cxp_inflation_is_whole(const CxpInflation *self)
{
    return self->solid == self->size;
}

size_t cxp_inflation_reach(const CxpInflation *self)
{
    return MIN(self->reached_spans * SPAN_BYTES, self->size);
}

bool cxp_inflation_advance(CxpInflation *self)
{
    pthread_mutex_lock(&self->lock);
    size_t span = self->reached_spans;
    bool can = span < self->span_count && !self->spans[span].is_busy && !self->is_damaged;
    if (can)
        inflate_span(self, span, self->retention != CXP_KEEP_WHAT_IS_ASKED);
    pthread_mutex_unlock(&self->lock);
    return can;
}

bool cxp_inflation_pave(CxpInflation *self)
{
    size_t span = self->reached_spans + 1;
    if (span >= self->span_count || atomic_exchange(&self->paved_spans, span + 1) == span + 1)
        return false;
    fault_in(self, span);
    return true;
}

bool cxp_inflation_drop(CxpInflation *self, size_t start, size_t end)
{
    start += -start % self->page_bytes;
    end -= end % self->page_bytes;
    pthread_mutex_lock(&self->lock);
    bool drops = self->retention == CXP_KEEP_UNTIL_DROPPED && start < end;
    pthread_mutex_unlock(&self->lock);
    if (!drops)
        return false;
    /* In this order, since another thread may refill a page as soon as it is marked as missing. */
    cxp_drop_pages(self->room + start, self->room + end);
    pthread_mutex_lock(&self->lock);
    mark_pages(self, start, end, false);
    pthread_mutex_unlock(&self->lock);
    return true;
}
