#include "live/calls.h"

/* Calls that never end would pile up. Past this many, all that are under way go untimed. */
#define MAX_OPEN_CALLS (1 << 20)

typedef struct Call {
    CxpTraced *traced;
    uint64_t start;
} Call;

typedef struct Frame {
    uint64_t space, address;
    uint32_t lane; /* with the kernel's return probes, each body at an address has a frame of its own */

    uint32_t body; /* the one that runs in it, or that is being jumped to */
    bool is_jumping;
    uint64_t lost;
    GArray *calls; /* Call: the first, and those that it has reached by tail calls. They all return together */
} Frame;

struct CxpCalls {
    bool by_uretprobe;
    GHashTable *frames; /* a set */
    size_t open_count;
};

static guint frame_hash(const void *data)
{
    const Frame *frame = data;
    return (guint)((frame->address ^ frame->space << 40) * UINT64_C(0x9e3779b97f4a7c15) >> 32) ^ frame->lane;
}

static gboolean frames_equal(const void *left, const void *right)
{
    const Frame *a = left, *b = right;
    return a->address == b->address && a->space == b->space && a->lane == b->lane;
}

static void frame_free(void *data)
{
    Frame *self = data;
    g_array_unref(self->calls);
    g_free(self);
}

CxpCalls *cxp_calls_new(bool by_uretprobe)
{
    CxpCalls *self = g_new(CxpCalls, 1);
    *self = (CxpCalls){by_uretprobe, .frames = g_hash_table_new_full(frame_hash, frames_equal, frame_free, NULL)};
    return self;
}

void cxp_calls_free(CxpCalls *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->frames);
    g_free(self);
}

void cxp_calls_forget(CxpCalls *self)
{
    g_hash_table_remove_all(self->frames);
    self->open_count = 0;
}

static void drop(CxpCalls *self, Frame *frame)
{
    self->open_count -= frame->calls->len;
    g_hash_table_remove(self->frames, frame);
}

static void open_call(CxpCalls *self, Frame *frame, const Frame *fresh, Call call)
{
    if (!frame) {
        frame = g_memdup2(fresh, sizeof *fresh);
        frame->calls = g_array_sized_new(false, false, sizeof call, 1);
        g_hash_table_add(self->frames, frame);
    }
    g_array_append_val(frame->calls, call);
    if (++self->open_count > MAX_OPEN_CALLS)
        cxp_calls_forget(self);
}

static void leave(CxpCalls *self, Frame *frame, const CxpWatch *watch, uint64_t time)
{
    if (watch->next_body != CXP_UNTIMED) {
        frame->body = watch->next_body;
        frame->is_jumping = true;
        return;
    }
    for (guint i = 0; i < frame->calls->len; i++) {
        Call call = g_array_index(frame->calls, Call, i);
        call.traced->shown.latency.up_to_release += watch->role == CXP_WATCH_RELEASE;
        if (watch->role == CXP_WATCH_JUMP)
            call.traced->shown.latency.tail_calls++;
        else
            cxp_durations_add(call.traced->durations, time - MIN(call.start, time));
    }
    drop(self, frame);
}

/* Whether this is the next thing that @frame's calls can do. If not, they have ended unseen. */
static bool continues(const Frame *frame, const CxpWatch *watch, const CxpLiveRecord *record)
{
    return frame->body == watch->body && frame->lost == record->lost &&
           frame->is_jumping == (watch->role == CXP_WATCH_ENTER);
}

void cxp_calls_take(CxpCalls *self, const CxpWatch *watch, const CxpLiveRecord *record)
{
    /* The kernel's return probe fires once the return address is off the stack. */
    uint64_t address = cxp_record_slot(record, watch->stack_pointer)->number -
                       (watch->on_return ? cxp_host_arch()->entry_cfa_offset : 0);
    Frame fresh = {record->space, address, self->by_uretprobe ? watch->body : 0, watch->body, .lost = record->lost};
    Frame *frame = g_hash_table_lookup(self->frames, &fresh);
    if (frame && !continues(frame, watch, record))
        drop(self, g_steal_pointer(&frame));

    if (watch->role == CXP_WATCH_CALL)
        open_call(self, frame, &fresh, (Call){watch->traced, record->time});
    else if (frame && watch->role == CXP_WATCH_ENTER)
        frame->is_jumping = false;
    else if (frame)
        leave(self, frame, watch, record->time);
}
