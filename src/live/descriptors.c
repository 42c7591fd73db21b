#include "live/descriptors.h"
#include <pthread.h>
#include <unistd.h>

static void close_descriptor(gpointer data)
{
    int *descriptor = data;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

GArray *cxp_descriptors_new(void)
{
    GArray *self = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(self, close_descriptor);
    return self;
}

bool cxp_descriptors_add(GArray *self, int descriptor)
{
    if (descriptor >= 0)
        g_array_append_val(self, descriptor);
    return descriptor >= 0;
}

static void *run_closer(void *descriptor)
{
    close_descriptor(descriptor);
    return NULL;
}

void cxp_descriptors_close_at_once(GArray *self)
{
    g_autofree pthread_t *threads = g_new(pthread_t, self->len);
    guint started = 0;
    while (started < self->len &&
           pthread_create(&threads[started], NULL, run_closer, &g_array_index(self, int, started)) == 0)
        started++;
    while (started)
        pthread_join(threads[--started], NULL);
    g_array_set_size(self, 0);
}
