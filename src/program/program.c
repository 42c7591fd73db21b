#include "program/program.h"

typedef struct Attachment {
    void *(*create)(CxpProgram *);
    GDestroyNotify destroy;
    void *value;
} Attachment;

struct CxxprobeProgram {
    CxpBinary *binary;
    CxpDwarf *dwarf;
    CxpLines *lines;
    CxpCache *cache;
    GArray *attachments;
};

CxpProgram *cxp_program_open(const char *path, const CxxprobeProgramOptions *options, GError **error)
{
    CxpBinary *binary = cxp_binary_open(path, options, error);
    if (!binary)
        return NULL;
    CxpProgram *self = g_new0(CxpProgram, 1);
    self->binary = binary;
    self->attachments = g_array_new(false, false, sizeof(Attachment));
    return self;
}

void cxp_program_free(CxpProgram *self)
{
    if (!self)
        return;
    for (guint i = self->attachments->len; i-- > 0;) {
        const Attachment *attachment = &g_array_index(self->attachments, Attachment, i);
        attachment->destroy(attachment->value);
    }
    g_array_unref(self->attachments);
    cxp_cache_free(self->cache);
    cxp_lines_free(self->lines);
    cxp_dwarf_free(self->dwarf);
    cxp_binary_free(self->binary);
    g_free(self);
}

CxpBinary *cxp_program_binary(const CxpProgram *self)
{
    return self->binary;
}

const CxxprobeListener *cxp_program_listener(const CxpProgram *self)
{
    return &cxp_binary_options(self->binary)->listener;
}

bool cxp_program_check_whole(const CxpProgram *self, GError **error)
{
    return cxp_binary_check_whole(self->binary, error) && cxp_cache_check_whole(self->cache, error) &&
           (!self->dwarf || cxp_splits_check_whole(cxp_dwarf_splits(self->dwarf), error));
}

bool cxp_program_dwarf(CxpProgram *self, CxpDwarf **dwarf, GError **error)
{
    *dwarf = self->dwarf;
    if (self->dwarf)
        return true;
    CxpElfFile *file = NULL;
    if (!cxp_binary_debug_file(self->binary, &file, error))
        return false;
    if (!file)
        return true;
    *dwarf = self->dwarf = cxp_dwarf_new(self->binary, error);
    if (!self->dwarf)
        return false;
    self->lines = cxp_lines_new(self->dwarf);
    self->cache = cxp_cache_open(self->binary, cxp_dwarf_unit_table(self->dwarf), cxp_dwarf_splits(self->dwarf));
    if (cxp_cache_has_sections_to_copy(self->cache))
        cxp_cache_use(self->cache);
    return true;
}

CxpLines *cxp_program_lines(const CxpProgram *self)
{
    return self->lines;
}

CxpCache *cxp_program_cache(const CxpProgram *self)
{
    return self->cache;
}

void *cxp_program_attachment(CxpProgram *self, void *(*create)(CxpProgram *), GDestroyNotify destroy)
{
    for (guint i = 0; i < self->attachments->len; i++)
        if (g_array_index(self->attachments, Attachment, i).create == create)
            return g_array_index(self->attachments, Attachment, i).value;
    Attachment attachment = {create, destroy, create(self)};
    g_array_append_val(self->attachments, attachment);
    return attachment.value;
}
