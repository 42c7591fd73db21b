#include "probe/import.h"
#include "base/error.h"
#include "probe/definition.h"
#include "value/field.h"
#include <inttypes.h>

static const char *build_id_of(const CxpProgram *program)
{
    return cxp_elf_file_build_id(cxp_binary_file(cxp_program_binary(program)));
}

static bool refuse_build(const CxpProgram *program, const CxpEventFile *file, GError **error)
{
    const char *id = build_id_of(program);
    return cxp_fail(error, CXXPROBE_ERROR_INVALID,
                    "%s is another build (build id %s) than the one that the probes were exported for (%s, %s). "
                    "Export them again from this build.",
                    cxp_binary_path(cxp_program_binary(program)), id ? id : "none", file->shown.build_id,
                    file->shown.path);
}

/* Enters @program into @programs for each exported file of its build. */
static bool stand_in(const CxpEvents *events, CxpProgram *program, GHashTable *programs, GError **error)
{
    bool is_used = false;
    for (guint i = 0; i < events->files->len; i++) {
        const CxpEventFile *file = events->files->pdata[i];
        if (g_strcmp0(file->shown.build_id, build_id_of(program)) != 0)
            continue;
        const CxpProgram *earlier = g_hash_table_lookup(programs, file);
        if (earlier && earlier != program)
            return cxp_fail(error, CXXPROBE_ERROR_AMBIGUOUS,
                            "Two targets have the build id %s. Import for one at a time.", file->shown.build_id);
        g_hash_table_insert(programs, (gpointer)file, program);
        is_used = true;
    }
    return is_used || !events->files->len || refuse_build(program, events->files->pdata[0], error);
}

static CxpProgram *open_exported(const CxpEventFile *file, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(CxpProgram) program = cxp_program_open(file->shown.path, NULL, &failure);
    if (!program) {
        cxp_error_set(error, failure->code, "%s\nIf the program has another path here, name it with -x.",
                      failure->message);
        return NULL;
    }
    if (g_strcmp0(file->shown.build_id, build_id_of(program)) != 0) {
        refuse_build(program, file, error);
        return NULL;
    }
    return g_steal_pointer(&program);
}

static bool check_site(CxpProgram *program, const CxxprobeEvent *event, const CxxprobeSite *site, GError **error)
{
    if (!cxp_site_check(program, site->file_offset, site->semaphore_offset, event->is_uretprobe, error))
        return false;
    uint64_t addr = 0;
    if (!cxp_binary_address_of(cxp_program_binary(program), site->file_offset, &addr) || addr != site->address)
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "it is not the offset of the address 0x%" PRIx64 ".",
                        site->address);
    g_auto(GStrv) words = g_strsplit(site->arguments, " ", -1);
    for (char **word = words; *word; word++)
        if (!cxp_field_check(program, *word, error))
            return false;
    return true;
}

/* What the kernel wants to be the same at each site of an event. Each field has been checked. NULL if they are
 * too many. */
static char *layout_of(const char *arguments, GError **error)
{
    g_auto(GStrv) words = g_strsplit(arguments, " ", -1);
    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
    for (char **word = words; *word; word++) {
        CxpField *field = g_new(CxpField, 1);
        field->type = *word;
        field->name = strsep(&field->type, "=");
        field->fetch = strsep(&field->type, ":");
        g_ptr_array_add(fields, field);
    }
    return cxp_fields_check_limits(fields, error) ? cxp_fields_layout(fields) : NULL;
}

static bool check_siblings(GHashTable *seen, const CxpProgram *program, const CxxprobeEvent *event,
                           const CxxprobeSite *site, GError **error)
{
    if (!g_hash_table_add(
            seen, g_strdup_printf("%p %" PRIx64 " %s", (const void *)program, site->file_offset, site->arguments)))
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "the event has this site twice.");
    g_autofree char *own = layout_of(site->arguments, error);
    if (!own)
        return false;
    g_autofree char *first = layout_of(event->sites->arguments, NULL);
    return g_str_equal(first, own) ||
           cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "its fields are not those of the event's first site.");
}

static bool check_event(GHashTable *programs, const CxxprobeEvent *event, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const CxxprobeSite *site = event->sites; site < event->sites + event->site_count; site++) {
        CxpProgram *program = g_hash_table_lookup(programs, site->file);
        if (!check_site(program, event, site, error) || !check_siblings(seen, program, event, site, error)) {
            g_prefix_error(error, "%s:%s at offset 0x%" PRIx64 ": ", event->group, event->name, site->file_offset);
            return false;
        }
    }
    return cxp_definition_check_length(event, error);
}

bool cxp_import_bind(CxpEvents *events, CxxprobeProgram *const *stand_ins, size_t count, GError **error)
{
    g_autoptr(GPtrArray) opened = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_program_free);
    g_autoptr(GHashTable) programs = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++)
        if (!stand_in(events, stand_ins[i], programs, error))
            return false;
    for (guint i = 0; i < events->files->len; i++) {
        CxpEventFile *file = events->files->pdata[i];
        if (g_hash_table_contains(programs, file))
            continue;
        CxpProgram *program = open_exported(file, error);
        if (!program)
            return false;
        g_ptr_array_add(opened, program);
        g_hash_table_insert(programs, file, program);
    }
    bool is_sound = true;
    for (guint i = 0; i < events->events->len && is_sound; i++)
        is_sound = check_event(programs, events->events->pdata[i], error);
    for (guint i = 0; i < events->files->len; i++)
        if (!cxp_program_check_whole(g_hash_table_lookup(programs, events->files->pdata[i]), error))
            return false;
    if (!is_sound)
        return false;
    /* Only now, since a file's identity is what lets its events be added. */
    for (guint i = 0; i < events->files->len; i++)
        cxp_event_file_set(events->files->pdata[i], events, g_hash_table_lookup(programs, events->files->pdata[i]));
    return true;
}
