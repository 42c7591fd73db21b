/* Threads and processes, followed through the kernel's perf records. */
#pragma once
#include "base/reader.h"
#include "samples/process.h"

typedef struct CxpTasks CxpTasks;

typedef struct CxpThread {
    const char *name; /* it belongs to the CxpTasks, and equal names are one pointer */
    CxpProcess *process;
} CxpThread;

/* @modules must outlive it. */
CxpTasks *cxp_tasks_new(CxpModules *modules);
void cxp_tasks_free(CxpTasks *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpTasks, cxp_tasks_free)

/* Takes one whole record, in time order. MMAP, MMAP2, COMM, FORK, EXIT and KSYMBOL count. False if it is damaged. */
bool cxp_tasks_apply(CxpTasks *self, CxpBytes record);
/* A thread that no record has told of is made up. Its process is borrowed until the next record. */
CxpThread cxp_tasks_thread(CxpTasks *self, int32_t pid, int32_t tid);
