/* A GArray of file descriptors, which closes those that are removed from it. */
#pragma once
#include <glib.h>
#include <stdbool.h>

GArray *cxp_descriptors_new(void);
/* Takes the result of a call that opens something. False, with errno kept, if that failed. */
bool cxp_descriptors_add(GArray *self, int descriptor);
/* Empties it. To close a BPF link the kernel waits for tens of milliseconds, so these waits are made side by side. */
void cxp_descriptors_close_at_once(GArray *self);
