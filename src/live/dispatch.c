#include "live/dispatch.h"

static bool passes_filter(CxpDispatch *self, const CxpWatch *watch, const CxpLiveRecord *record)
{
    CxpTruth truth = watch->filter ? cxp_hit_filter_decide(watch->filter, record) : CXP_TRUTH_TRUE;
    self->undecided_hits += truth == CXP_TRUTH_UNKNOWN;
    return truth == CXP_TRUTH_TRUE;
}

static bool report(CxpDispatch *self, const CxpWatch *watch, const CxpLiveRecord *record, GArray *values)
{
    g_array_set_size(values, watch->decoders->len);
    for (guint i = 0; i < values->len; i++)
        g_array_index(values, CxxprobeDatum, i) = cxp_decoder_read(watch->decoders->pdata[i], record);
    CxxprobeStack stack = self->stacks ? cxp_stacks_unwind(self->stacks, watch, record) : (CxxprobeStack){0};
    CxxprobeHit hit = {
        .time_ns = record->time,
        .pid = record->pid,
        .tid = record->tid,
        .thread_name = record->thread_name,
        .traced = &watch->traced->shown,
        .values = (const CxxprobeDatum *)values->data,
        .value_count = values->len,
        .stack = self->stacks ? &stack : NULL,
    };
    return self->handler.hit(self->handler.data, &hit);
}

static bool take_hit(CxpDispatch *self, const CxpLiveRecord *record, GArray *values)
{
    const GPtrArray *watches = self->agenda->watches->pdata[record->point];
    for (guint i = 0; i < watches->len; i++) {
        const CxpWatch *watch = watches->pdata[i];
        if (!cxp_watch_applies(watch, record) || !passes_filter(self, watch, record))
            continue;
        if (watch->body != CXP_UNTIMED)
            cxp_calls_take(self->calls, watch, record);
        if (!watch->traced)
            continue;
        watch->traced->shown.hits++;
        if (self->calls && watch->body == CXP_UNTIMED)
            watch->traced->shown.latency.without_exits++;
        if (self->handler.hit && !report(self, watch, record, values))
            return false;
    }
    return true;
}

static bool take_record(CxpDispatch *self, const CxpLiveRecord *record, GArray *values)
{
    switch (record->point) {
    case CXP_LIVE_TASK:
        if (self->family)
            cxp_family_apply(self->family, record);
        if (self->stacks)
            cxp_stacks_apply(self->stacks, record);
        return true;
    case CXP_LIVE_GAP:
        if (self->calls)
            cxp_calls_forget(self->calls);
        return true;
    default:
        return (self->family && !cxp_family_has(self->family, record->pid)) || take_hit(self, record, values);
    }
}

bool cxp_dispatch_batch(CxpDispatch *self, const CxpBatch *batch)
{
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(CxxprobeDatum));
    for (size_t i = 0; i < cxp_batch_count(batch); i++)
        if (!take_record(self, cxp_batch_record(batch, i), values))
            return false;
    return !self->handler.flush || self->handler.flush(self->handler.data);
}

bool cxp_dispatch_only_counts(const CxpDispatch *self)
{
    for (guint i = 0; i < self->agenda->watches->len; i++) {
        const GPtrArray *watches = self->agenda->watches->pdata[i];
        for (guint j = 0; j < watches->len; j++) {
            const CxpWatch *watch = watches->pdata[j];
            if (watch->filter || watch->flags)
                return false;
        }
    }
    return !self->handler.hit && !self->calls && !self->stacks;
}

void cxp_dispatch_finish(CxpDispatch *self, const uint64_t *hits)
{
    for (guint i = 0; i < self->agenda->watches->len; i++) {
        const GPtrArray *watches = self->agenda->watches->pdata[i];
        for (guint j = 0; hits[i] && j < watches->len; j++)
            ((const CxpWatch *)watches->pdata[j])->traced->shown.hits += hits[i];
    }
    const GPtrArray *all = cxp_tally_all(self->agenda->tally);
    for (guint i = 0; i < all->len; i++) {
        CxpTraced *traced = all->pdata[i];
        CxxprobeLatency *latency = &traced->shown.latency;
        if (!traced->durations)
            continue;
        cxp_durations_summarise(traced->durations, latency);
        latency->unfinished = traced->shown.hits - latency->count - latency->without_exits - latency->tail_calls;
    }
}
