#include "probe/definition.h"
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

CxpKernel cxp_kernel_running(void)
{
    struct utsname system;
    return (CxpKernel){.has_multi_site_events = uname(&system) != 0 || strverscmp(system.release, "5.4") >= 0};
}

bool cxp_definition_takes_path(const char *path)
{
    /* The kernel's isspace() is Latin-1's, so 0xa0 is a space. That is the second byte of a UTF-8 "à". */
    return !strpbrk(path, "# \t\n\v\f\r\xa0");
}

void cxp_definition_format(GString *line, const CxxprobeEvent *event, const CxxprobeSite *site, const char *path)
{
    g_string_printf(line, "%c:%s/%s %s:0x%" PRIx64, event->is_uretprobe ? 'r' : 'p', event->group, event->name, path,
                    site->file_offset);
    if (site->semaphore_offset)
        g_string_append_printf(line, "(0x%" PRIx64 ")", site->semaphore_offset);
    if (*site->arguments) {
        g_string_append_c(line, ' ');
        g_string_append(line, site->arguments);
    }
}
