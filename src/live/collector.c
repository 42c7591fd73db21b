#include "live/collector.h"
#include "base/error.h"
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>

/* With this much waiting for the caller, the buffers are left to fill up, and the kernel counts what is lost. */
#define MAX_WAITING_BYTES (256 << 20)
/* Pauses are short at first, so that the first hit shows at once. */
#define SHORTEST_PAUSE_MS 1
#define LONGEST_PAUSE_MS 10
#define NICENESS (-10)

struct CxpCollector {
    CxpCollection collection;
    pthread_t thread;
    CxpBatch *held; /* records that earlier ones may still overtake */
    uint64_t end_time;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    GQueue waiting; /* CxpBatch */
    size_t waiting_bytes;
    bool has_ended;
};

static void hand_over(CxpCollector *self, uint64_t complete_until)
{
    if (!cxp_batch_count(self->held))
        return;
    g_autoptr(CxpBatch) batch = self->held;
    self->held = cxp_batch_split(batch, complete_until);
    if (!cxp_batch_count(batch))
        return;
    pthread_mutex_lock(&self->lock);
    self->waiting_bytes += cxp_batch_size(batch);
    g_queue_push_tail(&self->waiting, g_steal_pointer(&batch));
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

static bool has_room(CxpCollector *self)
{
    pthread_mutex_lock(&self->lock);
    bool room = self->waiting_bytes + cxp_batch_size(self->held) < MAX_WAITING_BYTES || !self->waiting.length;
    pthread_mutex_unlock(&self->lock);
    return room;
}

static uint64_t drain(CxpCollector *self)
{
    CxpSource *hits = self->collection.hits, *tasks = self->collection.tasks;
    uint64_t complete_until = hits->drain(hits, self->held);
    if (tasks)
        tasks->drain(tasks, self->held);
    return complete_until;
}

/* A hit that is lost is only that, but a lost fork or mapping spoils all the later hits of its process. */
static void keep_up_with_tasks(CxpCollector *self)
{
    CxpSource *tasks = self->collection.tasks;
    if (tasks && cxp_batch_size(self->held) < MAX_WAITING_BYTES)
        tasks->drain(tasks, self->held);
}

/* False when it is time to end. */
static bool pause_for(const CxpCollection *collection, int milliseconds, bool wakes_for_records)
{
    struct pollfd watched[] = {
        {collection->stop, POLLIN, 0},
        {collection->process, POLLIN, 0},
        {collection->hits->wakeup, POLLIN, 0},
        {collection->tasks ? collection->tasks->wakeup : -1, POLLIN, 0},
    };
    poll(watched, wakes_for_records ? G_N_ELEMENTS(watched) : 2, milliseconds);
    return !watched[0].revents && !watched[1].revents && cxp_now() < collection->deadline;
}

static void *collect(void *data)
{
    CxpCollector *self = data;
    /* On Linux this is the thread's own. A busy target must not keep it from the buffers. */
    setpriority(PRIO_PROCESS, 0, NICENESS);
    bool room = true;
    for (int pause = SHORTEST_PAUSE_MS; pause_for(&self->collection, pause, room);) {
        room = has_room(self);
        if (room)
            hand_over(self, drain(self));
        else
            keep_up_with_tasks(self);
        pause = MIN(pause + 1, LONGEST_PAUSE_MS);
    }

    CxpSource *hits = self->collection.hits;
    hits->stop(hits);
    self->end_time = cxp_now();
    hand_over(self, drain(self));
    hits->detach(hits);
    drain(self);
    hand_over(self, UINT64_MAX);

    pthread_mutex_lock(&self->lock);
    self->has_ended = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void release(CxpCollector *self)
{
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    cxp_batch_free(self->held);
    g_free(self);
}

CxpCollector *cxp_collector_start(const CxpCollection *collection, GError **error)
{
    CxpCollector *self = g_new0(CxpCollector, 1);
    self->collection = *collection;
    self->held = cxp_batch_new();
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    errno = pthread_create(&self->thread, NULL, collect, self);
    if (errno) {
        cxp_error_set_errno(error, "cannot start a thread");
        release(self);
        return NULL;
    }
    return self;
}

CxpBatch *cxp_collector_next(CxpCollector *self)
{
    pthread_mutex_lock(&self->lock);
    while (!self->waiting.length && !self->has_ended)
        pthread_cond_wait(&self->changed, &self->lock);
    CxpBatch *batch = g_queue_pop_head(&self->waiting);
    if (batch)
        self->waiting_bytes -= cxp_batch_size(batch);
    pthread_mutex_unlock(&self->lock);
    return batch;
}

uint64_t cxp_collector_end_time(const CxpCollector *self)
{
    return self->end_time;
}

void cxp_collector_free(CxpCollector *self)
{
    if (!self)
        return;
    pthread_join(self->thread, NULL);
    release(self);
}
