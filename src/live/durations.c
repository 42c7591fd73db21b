#include "live/durations.h"
#include "base/range.h"

/* Times that agree in this many leading bits share a bin. */
#define KEPT_BITS 11

struct CxpDurations {
    GHashTable *bins; /* the count, by the least time in the bin */
    uint64_t count, min, max, total;
    CxxprobeLatencyBucket buckets[65]; /* by the number of bits in the time */
};

CxpDurations *cxp_durations_new(void)
{
    CxpDurations *self = g_new(CxpDurations, 1);
    *self = (CxpDurations){.bins = g_hash_table_new(NULL, NULL), .min = UINT64_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(self->buckets); i++) {
        self->buckets[i].to_ns = i < 64 ? UINT64_C(1) << i : UINT64_MAX;
        self->buckets[i].from_ns = i ? self->buckets[i - 1].to_ns : 0;
    }
    return self;
}

void cxp_durations_free(CxpDurations *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->bins);
    g_free(self);
}

static unsigned bits_in(uint64_t time)
{
    return time ? g_bit_storage(time) : 0;
}

static uint64_t bin_width(uint64_t time)
{
    return UINT64_C(1) << (MAX(bits_in(time), KEPT_BITS) - KEPT_BITS);
}

static uint64_t count_in(const CxpDurations *self, const void *bin)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(self->bins, bin));
}

void cxp_durations_add(CxpDurations *self, uint64_t nanoseconds)
{
    void *bin = GSIZE_TO_POINTER(nanoseconds & -bin_width(nanoseconds));
    g_hash_table_insert(self->bins, bin, GSIZE_TO_POINTER(count_in(self, bin) + 1));
    self->buckets[bits_in(nanoseconds)].count++;
    self->count++;
    self->total += nanoseconds;
    self->min = MIN(self->min, nanoseconds);
    self->max = MAX(self->max, nanoseconds);
}

static int compare_bins(const void *left, const void *right)
{
    return cxp_compare(GPOINTER_TO_SIZE(left), GPOINTER_TO_SIZE(right));
}

/* The least time that @percent of the calls did not exceed. */
static uint64_t percentile(const CxpDurations *self, const GList *bins, unsigned percent)
{
    uint64_t rank = (self->count * percent + 99) / 100;
    if (rank == self->count)
        return self->max;
    for (uint64_t seen = count_in(self, bins->data); seen < rank; seen += count_in(self, bins->data))
        bins = bins->next;
    uint64_t least = GPOINTER_TO_SIZE(bins->data);
    return CLAMP(least + bin_width(least) / 2, self->min, self->max);
}

void cxp_durations_summarise(CxpDurations *self, CxxprobeLatency *latency)
{
    if (!self->count)
        return;
    g_autoptr(GList) bins = g_list_sort(g_hash_table_get_keys(self->bins), compare_bins);
    latency->count = self->count;
    latency->min_ns = self->min;
    latency->max_ns = self->max;
    latency->total_ns = self->total;
    latency->median_ns = percentile(self, bins, 50);
    latency->p99_ns = percentile(self, bins, 99);
    latency->buckets = &self->buckets[bits_in(self->min)];
    latency->bucket_count = bits_in(self->max) - bits_in(self->min) + 1;
}
