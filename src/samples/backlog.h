/* Copies of samples that have been read before their turn. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

typedef struct CxpBacklog CxpBacklog;

CxpBacklog *cxp_backlog_new(void);
void cxp_backlog_free(CxpBacklog *self);

/* All come before the first is taken. False once it is full. */
bool cxp_backlog_add(CxpBacklog *self, const CxxprobeSample *sample);
/* NULL after the last. */
const CxxprobeSample *cxp_backlog_take(CxpBacklog *self);
