#include "base/kernel.h"
#include <string.h>
#include <sys/utsname.h>

CxpKernel cxp_kernel_running(void)
{
    struct utsname system;
    bool is_unknown = uname(&system) != 0;
    return (CxpKernel){.has_multi_site_events = is_unknown || strverscmp(system.release, "5.4") >= 0,
                       .reads_file_offsets = !is_unknown && strverscmp(system.release, "7.2") >= 0,
                       .shadows_returns = !is_unknown && strverscmp(system.release, "6.11") >= 0,
                       .shadows_calls = !is_unknown && strverscmp(system.release, "7.2") >= 0,
                       .keeps_strings_apart = is_unknown || strverscmp(system.release, "6.1") >= 0,
                       .max_field_bytes = is_unknown || strverscmp(system.release, "5.16") >= 0 ? 3072 : 2000};
}
