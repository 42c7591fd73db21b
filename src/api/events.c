/* The public functions for probes that touch no kernel. */
#include "api/error.h"
#include "api/options.h"
#include "probe/definition.h"
#include "probe/import.h"
#include "probe/plan.h"
#include "probe/record.h"

size_t cxxprobe_events_count(const CxxprobeEvents *events)
{
    return events->events->len;
}

const CxxprobeEvent *cxxprobe_events_at(const CxxprobeEvents *events, size_t index)
{
    return events->events->pdata[index];
}

void cxxprobe_events_free(CxxprobeEvents *events)
{
    cxp_events_free(events);
}

char *cxxprobe_site_definition(const CxxprobeEvent *event, const CxxprobeSite *site, CxxprobeError **error)
{
    if (!cxp_definition_takes_path(site->file->path)) {
        cxp_error_export(g_error_new(CXP_ERROR, CXXPROBE_ERROR_UNSUPPORTED,
                                     "No definition can name '%s': the kernel cuts a path at a '#', at white space and "
                                     "at the byte 0xa0. Adding the probe (-a) and --export work all the same.",
                                     site->file->path),
                         error);
        return NULL;
    }
    GString *line = g_string_new(NULL);
    cxp_definition_format(line, event, site, site->file->path);
    return g_string_free(line, false);
}

static bool check_programs(const CxxprobeRequest *request, GError **error)
{
    for (size_t i = 0; i < request->program_count; i++)
        if (!cxp_program_check_whole(request->programs[i], error))
            return false;
    return true;
}

CxxprobeEvents *cxxprobe_resolve(CxxprobeRequest *requests, size_t count, const CxxprobeResolveOptions *options,
                                 CxxprobeError **error)
{
    CxxprobeResolveOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    g_autofree GError **failures = g_new0(GError *, count);
    g_autoptr(CxpEvents) events = cxp_plan(requests, count, &known, failures);
    for (size_t i = 0; i < count; i++) {
        bool may_go_on = check_programs(&requests[i], &failures[i]) && known.keep_going;
        if (failures[i] && events && !may_go_on) {
            cxp_error_export(g_error_copy(failures[i]), error);
            g_clear_pointer(&events, cxp_events_free);
        }
        requests[i].error = NULL;
        cxp_error_export(failures[i], &requests[i].error);
    }
    return g_steal_pointer(&events);
}

char *cxxprobe_events_export(const CxxprobeEvents *events, CxxprobeError **error)
{
    for (guint i = 0; i < events->files->len; i++) {
        const CxxprobeFile *file = events->files->pdata[i];
        if (!file->build_id) {
            cxp_error_export(g_error_new(CXP_ERROR, CXXPROBE_ERROR_UNSUPPORTED,
                                         "%s has no build id, so no other host could tell that it has the same build. "
                                         "Link it with -Wl,--build-id.",
                                         file->path),
                             error);
            return NULL;
        }
    }
    return g_string_free(cxp_record_write(events->events, CXP_RECORD_EXPORT), false);
}

CxxprobeEvents *cxxprobe_events_parse(const char *text, size_t length, CxxprobeError **error)
{
    GError *cause = NULL;
    char *copy = g_string_free(g_string_new_len(text, (gssize)length), false);
    CxpEvents *events = cxp_record_read(copy, length, CXP_RECORD_EXPORT, &cause);
    cxp_error_export(cause, error);
    return events;
}

bool cxxprobe_events_bind(CxxprobeEvents *events, CxxprobeProgram *const *programs, size_t count, CxxprobeError **error)
{
    GError *cause = NULL;
    return cxp_import_bind(events, programs, count, &cause) || cxp_error_export(cause, error);
}
