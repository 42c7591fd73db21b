#include "samples/backlog.h"

#define MAX_BYTES (3u << 20)

struct CxpBacklog {
    GArray *samples;
    GArray *frames; /* of all the samples, one after another */
    GStringChunk *fields;
    size_t bytes;
    guint samples_taken, frames_taken;
};

CxpBacklog *cxp_backlog_new(void)
{
    CxpBacklog *self = g_new(CxpBacklog, 1);
    *self = (CxpBacklog){.samples = g_array_new(false, false, sizeof(CxxprobeSample)),
                         .frames = g_array_new(false, false, sizeof(CxxprobeStackFrame *)),
                         .fields = g_string_chunk_new(4096)};
    return self;
}

void cxp_backlog_free(CxpBacklog *self)
{
    if (!self)
        return;
    g_array_unref(self->samples);
    g_array_unref(self->frames);
    g_string_chunk_free(self->fields);
    g_free(self);
}

bool cxp_backlog_add(CxpBacklog *self, const CxxprobeSample *sample)
{
    CxxprobeSample copy = *sample;
    if (sample->fields) {
        copy.fields = g_string_chunk_insert(self->fields, sample->fields);
        self->bytes += strlen(sample->fields);
    }
    g_array_append_val(self->samples, copy);
    g_array_append_vals(self->frames, sample->stack.frames, (guint)sample->stack.count);
    self->bytes += sizeof copy + sample->stack.count * sizeof(CxxprobeStackFrame *);
    return self->bytes < MAX_BYTES;
}

const CxxprobeSample *cxp_backlog_take(CxpBacklog *self)
{
    if (self->samples_taken == self->samples->len)
        return NULL;
    CxxprobeSample *sample = &g_array_index(self->samples, CxxprobeSample, self->samples_taken++);
    sample->stack.frames = &g_array_index(self->frames, const CxxprobeStackFrame *, self->frames_taken);
    self->frames_taken += (guint)sample->stack.count;
    return sample;
}
