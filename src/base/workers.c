#include "base/workers.h"

#include <glib.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#define BATCH_SIZE 1024

typedef struct Queue {
    CxpJob job;
    void *data;
    size_t count;
    cpu_set_t cores;
    atomic_size_t next;
    atomic_uint workers;
    atomic_bool stopped;
} Queue;

static void drain(Queue *queue, unsigned worker)
{
    while (!queue->stopped) {
        size_t index = queue->next++;
        if (index >= queue->count)
            return;
        if (!queue->job(queue->data, index, worker))
            queue->stopped = true;
    }
}

static void *drain_on_thread(void *data)
{
    Queue *queue = data;
    sched_setaffinity(0, sizeof queue->cores, &queue->cores);
    drain(queue, ++queue->workers);
    return NULL;
}

/* Not g_get_num_processors(): before GLib 2.78 it ignores the affinity mask. */
size_t cxp_workers_count(void)
{
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CXP_MAX_WORKERS;
    return (size_t)MIN(cores, CXP_MAX_WORKERS);
}

/* A scheduler may start a thread on its parent's core, and take longer to move it than most runs last. */
static size_t start_on_other_cores(Queue *queue, pthread_t *threads, size_t count)
{
    sched_getaffinity(0, sizeof queue->cores, &queue->cores);
    cpu_set_t others = queue->cores;
    CPU_CLR((size_t)sched_getcpu(), &others);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (CPU_COUNT(&others))
        pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
    size_t started = 0;
    while (started < count && pthread_create(&threads[started], &attributes, drain_on_thread, queue) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    return started;
}

/* POSIX threads and locks, here and in all threaded code: ThreadSanitizer cannot see GLib's futexes. */
void cxp_workers_run(size_t count, CxpJob job, void *data)
{
    Queue queue = {.job = job, .data = data, .count = count};
    size_t wanted = count > 1 ? MIN(count, cxp_workers_count()) : 1;
    pthread_t threads[CXP_MAX_WORKERS];
    size_t started = wanted > 1 ? start_on_other_cores(&queue, threads, wanted - 1) : 0;
    drain(&queue, 0);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
}

static bool run_batch(void *data, size_t batch, unsigned worker)
{
    const Queue *all = data;
    for (size_t index = batch * BATCH_SIZE; index < MIN((batch + 1) * BATCH_SIZE, all->count); index++)
        if (!all->job(all->data, index, worker))
            return false;
    return true;
}

void cxp_workers_run_batched(size_t count, CxpJob job, void *data)
{
    cxp_workers_run((count + BATCH_SIZE - 1) / BATCH_SIZE, run_batch,
                    &(Queue){.job = job, .data = data, .count = count});
}

void cxp_workers_run_beside(void (*own)(void *), void *own_data, CxpJob job, void *data)
{
    Queue queue = {.job = job, .data = data, .count = 1};
    pthread_t thread;
    bool has_thread = cxp_workers_count() > 1 && start_on_other_cores(&queue, &thread, 1);
    own(own_data);
    drain(&queue, 0);
    if (has_thread)
        pthread_join(thread, NULL);
}
