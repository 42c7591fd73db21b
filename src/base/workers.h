/* Runs independent jobs on all the cores that the process may use. No thread outlives the call. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define CXP_MAX_WORKERS 64

/* @worker is below CXP_MAX_WORKERS, and no two jobs that run at once share one: use it to index scratch space.
 * Returning false stops further jobs from starting. */
typedef bool (*CxpJob)(void *data, size_t index, unsigned worker);

/* Calls @job for the indexes 0 to @count - 1, which start in order. The calling thread is worker 0. */
void cxp_workers_run(size_t count, CxpJob job, void *data);
/* The same for many jobs of a microsecond or so, which a worker takes in batches. */
void cxp_workers_run_batched(size_t count, CxpJob job, void *data);
/* Calls @job once, on any thread, while the calling one runs @own. */
void cxp_workers_run_beside(void (*own)(void *), void *own_data, CxpJob job, void *data);
/* How many may run at once. */
size_t cxp_workers_count(void);
