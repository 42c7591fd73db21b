#include "probe/definition.h"
#include "base/error.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool cxp_definition_takes_path(const char *path)
{
    /* The kernel's isspace() is Latin-1's, so 0xa0 is a space. That is the second byte of a UTF-8 "à". */
    return !strpbrk(path, "# \t\n\v\f\r\xa0");
}

void cxp_definition_format(GString *line, const CxxprobeEvent *event, const CxxprobeSite *site, const char *path)
{
    /* g_string_printf() would take three times as long, for each of a million sites. */
    char offset[sizeof ":0xffffffffffffffff"];
    snprintf(offset, sizeof offset, ":0x%" PRIx64, site->file_offset);
    const char *const parts[] = {event->is_uretprobe ? "r:" : "p:", event->group, "/", event->name, " ", path, offset};
    g_string_truncate(line, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append(line, parts[i]);
    if (site->semaphore_offset)
        g_string_append_printf(line, "(0x%" PRIx64 ")", site->semaphore_offset);
    if (*site->arguments) {
        g_string_append_c(line, ' ');
        g_string_append(line, site->arguments);
    }
}

bool cxp_definition_check_length(const CxxprobeEvent *event, GError **error)
{
    /* The longest that all but the path and the arguments can be. */
    const size_t fixed = sizeof "p:/ :0xffffffffffffffff(0xffffffffffffffff) " + 2 * CXP_MAX_EVENT_NAME;
    for (const CxxprobeSite *site = event->sites; site < event->sites + event->site_count; site++)
        if (fixed + strlen(site->file->path) + strlen(site->arguments) > CXP_MAX_DEFINITION)
            return cxp_fail(error, CXXPROBE_ERROR_LIMIT,
                            "The definition of %s would pass the kernel's limit of %d bytes for a line. Spread the "
                            "arguments over several events (EVENT=SPEC), or give the program a shorter path.",
                            event->name, CXP_MAX_DEFINITION);
    return true;
}
