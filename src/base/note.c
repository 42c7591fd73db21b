#include "base/note.h"

void cxp_note(const CxxprobeListener *listener, CxxprobeNoteLevel level, const char *format, ...)
{
    if (!listener || !listener->note || (level == CXXPROBE_NOTE_TRACE && !listener->wants_trace))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    listener->note(listener->data, level, text);
}

void cxp_progress(const CxxprobeListener *listener, const char *what, uint64_t done, uint64_t total)
{
    if (listener && listener->progress)
        listener->progress(listener->data, what, done, total);
}
