#include "callgraph/steps.h"

#include "base/memo.h"
#include <inttypes.h>
#include <string.h>

struct CxpSteps {
    const CxxprobeReportOptions *options;
    GHashTable *by_frame;
    GHashTable *values; /* GBytes: the one copy of each text, place and step */
    CxpMemo recent;
};

CxpSteps *cxp_steps_new(const CxxprobeReportOptions *options)
{
    CxpSteps *self = g_new0(CxpSteps, 1);
    self->options = options;
    self->by_frame = g_hash_table_new(NULL, NULL);
    self->values = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return self;
}

void cxp_steps_free(CxpSteps *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->by_frame);
    g_hash_table_unref(self->values);
    g_free(self);
}

static const void *keep(CxpSteps *self, const void *value, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(value, size);
    GBytes *kept = g_hash_table_lookup(self->values, bytes);
    if (!kept)
        g_hash_table_add(self->values, kept = g_bytes_ref(bytes));
    return g_bytes_get_data(kept, NULL);
}

static const char *G_GNUC_PRINTF(2, 3) keep_text(CxpSteps *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return keep(self, text, strlen(text) + 1);
}

static const char *source_file(const CxpSteps *self, const CxxprobeStackFrame *frame)
{
    const char *slash = self->options->full_paths ? NULL : strrchr(frame->file, '/');
    return slash ? slash + 1 : frame->file;
}

static const char *function_cell(CxpSteps *self, const CxxprobeStackFrame *frame)
{
    char level = frame->kind == CXXPROBE_CODE_KERNEL ? 'k' : '.';
    if (!frame->function)
        return keep_text(self, "[%c] 0x%016" PRIx64, level, frame->address);
    return keep_text(self, "[%c] %s%s", level, frame->function,
                     frame->kind == CXXPROBE_CODE_INLINED ? " (inlined)" : "");
}

static const char *source_line_cell(CxpSteps *self, const CxxprobeStackFrame *frame)
{
    if (frame->file)
        return keep_text(self, "%s:%" PRIu32, source_file(self, frame), frame->line);
    if (frame->function)
        return keep_text(self, "%s+%" PRIu64, frame->function, frame->symbol_offset);
    return keep_text(self, "%s[%" PRIx64 "]", frame->module_name ? frame->module_name : "", frame->address);
}

static const CxpPlace *place_of(CxpSteps *self, const CxxprobeStackFrame *frame)
{
    const bool *keys = self->options->keys;
    CxpPlace place = {0};
    if (keys[CXXPROBE_KEY_MODULE]) {
        place.module_path = keep_text(self, "%s", frame->module ? frame->module : "");
        place.module = keep_text(self, "%s", frame->module_name ? frame->module_name : "[unknown]");
    }
    if (keys[CXXPROBE_KEY_FUNCTION]) {
        place.function_identity = frame->identity;
        place.function = function_cell(self, frame);
    }
    if (keys[CXXPROBE_KEY_SOURCE_LINE])
        place.source_line = source_line_cell(self, frame);
    if (keys[CXXPROBE_KEY_SOURCE_FILE])
        place.source_file = keep_text(self, "%s", frame->file ? source_file(self, frame) : "[unknown]");
    return keep(self, &place, sizeof place);
}

static const char *branch_name(CxpSteps *self, const CxxprobeStackFrame *frame)
{
    if (!frame->function)
        return keep_text(self, "0x%" PRIx64, frame->address);
    if (!self->options->branches_by_line)
        return keep_text(self, "%s", frame->function);
    if (!frame->file)
        return keep_text(self, "%s +%" PRIu64, frame->function, frame->symbol_offset);
    return keep_text(self, "%s %s", frame->function, source_line_cell(self, frame));
}

static const CxpStep *step_of(CxpSteps *self, const CxxprobeStackFrame *frame)
{
    const CxpStep *step = g_hash_table_lookup(self->by_frame, frame);
    if (!step) {
        step = keep(self, &(CxpStep){place_of(self, frame), branch_name(self, frame), frame->kind}, sizeof *step);
        g_hash_table_insert(self->by_frame, (void *)frame, (void *)step);
    }
    return step;
}

void cxp_steps_of(CxpSteps *self, const CxxprobeStack *stack, const CxpStep **steps)
{
    for (size_t i = 0; i < stack->count; i++) {
        const void **recent = cxp_memo_find(&self->recent, stack->frames[i], 0);
        if (!*recent)
            *recent = step_of(self, stack->frames[i]);
        steps[i] = *recent;
    }
}
