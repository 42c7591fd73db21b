#include "probe/events.h"
#include "base/error.h"
#include "program/program.h"

static void event_free(gpointer data)
{
    CxpEvent *self = data;
    g_array_unref(self->sites);
    g_free(self);
}

CxpEvents *cxp_events_new(void)
{
    CxpEvents *self = g_new0(CxpEvents, 1);
    self->events = g_ptr_array_new_with_free_func(event_free);
    self->files = g_ptr_array_new_with_free_func(g_free);
    self->strings = g_string_chunk_new(4096);
    self->lenders = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_events_free);
    return self;
}

void cxp_events_free(CxpEvents *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->events);
    g_ptr_array_unref(self->files);
    g_string_chunk_free(self->strings);
    g_free(self->text);
    g_ptr_array_unref(self->lenders);
    g_free(self);
}

const char *cxp_events_keep(CxpEvents *self, const char *text)
{
    return text ? g_string_chunk_insert_const(self->strings, text) : NULL;
}

CxpEvent *cxp_events_add(CxpEvents *self)
{
    CxpEvent *event = g_new0(CxpEvent, 1);
    event->sites = g_array_new(false, false, sizeof(CxxprobeSite));
    g_ptr_array_add(self->events, event);
    return event;
}

CxpEventFile *cxp_events_add_file(CxpEvents *self)
{
    CxpEventFile *file = g_new0(CxpEventFile, 1);
    g_ptr_array_add(self->files, file);
    return file;
}

void cxp_event_add_site(CxpEvent *self, const CxxprobeSite *site)
{
    g_array_append_vals(self->sites, site, 1);
    self->shown.sites = &g_array_index(self->sites, CxxprobeSite, 0);
    self->shown.site_count = self->sites->len;
}

void cxp_event_borrow(CxpEvent *self, const CxpEvent *lender)
{
    g_array_unref(self->sites);
    *self = *lender;
    g_array_ref(self->sites);
}

char *cxp_event_full_name(const CxpEvent *self)
{
    return g_strconcat(self->shown.group, ":", self->shown.name, NULL);
}

static guint hash_name(gconstpointer data)
{
    const CxxprobeEvent *event = data;
    return g_str_hash(event->group) * 31 + g_str_hash(event->name);
}

static gboolean have_one_name(gconstpointer left, gconstpointer right)
{
    const CxxprobeEvent *a = left, *b = right;
    return g_str_equal(a->name, b->name) && g_str_equal(a->group, b->group);
}

GHashTable *cxp_event_set_new(const GPtrArray *events)
{
    GHashTable *set = g_hash_table_new(hash_name, have_one_name);
    for (guint i = 0; events && i < events->len; i++)
        g_hash_table_add(set, events->pdata[i]);
    return set;
}

CxpFileIdentity cxp_file_identity(const struct stat *status)
{
    return (CxpFileIdentity){status->st_dev, status->st_ino, status->st_size,
                             (uint64_t)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec};
}

bool cxp_file_check_unchanged(const char *path, CxpFileIdentity identity, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return cxp_fail_errno(error, "%s has gone since it was read", path);
    CxpFileIdentity now = cxp_file_identity(&status);
    return memcmp(&now, &identity, sizeof now) == 0 ||
           cxp_fail(error, CXXPROBE_ERROR_INVALID,
                    "%s changed while it was being read. If a build was writing it, try again when that has finished.",
                    path);
}

void cxp_event_file_set(CxpEventFile *self, CxpEvents *owner, const CxxprobeProgram *program)
{
    const CxpBinary *binary = cxp_program_binary(program);
    const CxpElfFile *file = cxp_binary_file(binary);
    *self = (CxpEventFile){
        .shown = {cxp_events_keep(owner, cxp_binary_path(binary)), cxp_events_keep(owner, cxp_elf_file_build_id(file)),
                  CXXPROBE_FILE_CURRENT},
        .own_path = cxp_events_keep(owner, cxp_binary_own_path(binary)),
        .identity = cxp_file_identity(cxp_elf_file_stat(file)),
        .machine = cxp_binary_machine(binary),
    };
}
