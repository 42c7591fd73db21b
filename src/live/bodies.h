/* The code that timed calls run through: each function's own, and all that it goes on in by tail calls. Each such
 * body gets watches at its entry and its exits. */
#pragma once
#include "live/agenda.h"

typedef struct CxpBodies CxpBodies;

/* @options and @agenda must outlive it, and it must last while the agenda is in use. */
CxpBodies *cxp_bodies_new(const CxxprobeTraceOptions *options, CxpAgenda *agenda);
void cxp_bodies_free(CxpBodies *self);

/* The body that begins at @entry, a function's entry site. CXP_UNTIMED, and why, if its calls cannot be timed. */
uint32_t cxp_bodies_add(CxpBodies *self, CxpProgram *program, const CxpSite *entry, GError **error);
/* Once all are added: watches their exits, and what they jump to. */
void cxp_bodies_follow(CxpBodies *self);
