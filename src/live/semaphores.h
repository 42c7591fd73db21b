/* The semaphores of markers that the kernel cannot raise (site/semaphore.h). They are raised through /proc/PID/mem. */
#pragma once
#include "live/source.h"

typedef struct CxpSemaphores CxpSemaphores;

/* Those of @attachment's points, in the process of its scope. It borrows the points. */
CxpSemaphores *cxp_semaphores_new(const CxpAttachment *attachment);
/* Lowers them again. */
void cxp_semaphores_free(CxpSemaphores *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpSemaphores, cxp_semaphores_free)

bool cxp_semaphores_are_up(const CxpSemaphores *self);
/* Raises those whose files the process has loaded. True once all are up. */
bool cxp_semaphores_raise(CxpSemaphores *self);
/* Fails, naming a marker, unless all are up. */
bool cxp_semaphores_check(const CxpSemaphores *self, GError **error);
