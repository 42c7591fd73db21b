#include "probe/import.h"
#include "base/error.h"
#include "probe/definition.h"
#include "probe/field.h"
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
    guint count = g_hash_table_size(programs);
    for (guint i = 0; i < events->files->len; i++) {
        const CxpEventFile *file = events->files->pdata[i];
        if (g_strcmp0(file->shown.build_id, build_id_of(program)) != 0)
            continue;
        if (!g_hash_table_insert(programs, (gpointer)file, program))
            return cxp_fail(error, CXXPROBE_ERROR_AMBIGUOUS,
                            "Two targets have the build id %s. Import for one at a time.", file->shown.build_id);
    }
    return g_hash_table_size(programs) > count || !events->files->len ||
           refuse_build(program, events->files->pdata[0], error);
}

static CxpProgram *open_kept(GPtrArray *opened, const char *path, const CxxprobeProgramOptions *options, GError **error)
{
    CxpProgram *program = cxp_program_open(path, options, error);
    g_ptr_array_add(opened, program);
    return program;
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

static bool check_event(GHashTable *programs, const CxxprobeEvent *event, GError **error)
{
    for (const CxxprobeSite *site = event->sites; site < event->sites + event->site_count; site++) {
        if (!check_site(g_hash_table_lookup(programs, site->file), event, site, error)) {
            g_prefix_error(error, "%s:%s at offset 0x%" PRIx64 ": ", event->group, event->name, site->file_offset);
            return false;
        }
    }
    return cxp_definition_check_length(event, error);
}

bool cxp_import_bind(CxpEvents *events, const char *const *paths, size_t path_count,
                     const CxxprobeProgramOptions *options, GError **error)
{
    g_autoptr(GPtrArray) opened = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_program_free);
    g_autoptr(GHashTable) programs = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < path_count; i++) {
        CxpProgram *program = open_kept(opened, paths[i], options, error);
        if (!program || !stand_in(events, program, programs, error))
            return false;
    }
    for (guint i = 0; i < events->files->len; i++) {
        CxpEventFile *file = events->files->pdata[i];
        CxpProgram *program = g_hash_table_lookup(programs, file);
        if (!program && !(program = open_kept(opened, file->shown.path, options, error))) {
            g_prefix_error(error, "name the program with -x if its path differs here: ");
            return false;
        }
        if (g_strcmp0(file->shown.build_id, build_id_of(program)) != 0)
            return refuse_build(program, file, error);
        g_hash_table_insert(programs, file, program);
        cxp_event_file_set(file, events, program);
    }
    for (guint i = 0; i < events->events->len; i++)
        if (!check_event(programs, events->events->pdata[i], error))
            return false;
    return true;
}
