/* Pairs the entries of timed calls with their exits.
 *
 * A call goes by its process and its stack pointer at entry, which no other live call of any thread or fibre has. An
 * exception leaves without an exit, and its calls are dropped when their place on the stack is next entered. */
#pragma once
#include "live/agenda.h"

typedef struct CxpCalls CxpCalls;

/* @by_uretprobe: the kernel reports each body's return itself, also after a tail call. */
CxpCalls *cxp_calls_new(bool by_uretprobe);
void cxp_calls_free(CxpCalls *self);

/* Takes the hits of watches that have a body, in time order, and adds what they tell to the CxpTraced. */
void cxp_calls_take(CxpCalls *self, const CxpWatch *watch, const CxpLiveRecord *record);
/* Drops the calls that are under way, since some hits are missing. */
void cxp_calls_forget(CxpCalls *self);
