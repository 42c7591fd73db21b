#include "elf/debuginfod.h"

#include "base/note.h"
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"
#define LOOK_UP(library, function) ((typeof(&(function)))dlsym(library, #function))

typedef struct Download {
    const CxxprobeListener *listener;
    uint64_t done;
} Download;

static const char ACTIVITY[] = "Downloading debug info";

/* It stays loaded: curl and the TLS libraries do not survive dlclose(). */
static void *load_library(void)
{
    return dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
}

static int report_progress(debuginfod_client *client, long done, long total)
{
    void *library = load_library();
    Download *download = LOOK_UP(library, debuginfod_get_user_data)(client);
    /* Without a URL it is still asking the servers, or cleaning its cache, and counts rounds rather than bytes. */
    if (LOOK_UP(library, debuginfod_get_url)(client) && done > 0 && (total <= 0 || done < total)) {
        download->done = (uint64_t)done;
        cxp_progress(download->listener, ACTIVITY, download->done, total > 0 ? (uint64_t)total : 0);
    }
    return 0;
}

bool cxp_debuginfod_is_configured(void)
{
    const char *urls = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
    return urls && urls[strspn(urls, " ")];
}

char *cxp_debuginfod_fetch(const char *build_id, const CxxprobeListener *listener)
{
    if (!build_id || !cxp_debuginfod_is_configured())
        return NULL;
    void *library = load_library();
    debuginfod_client *client = library ? LOOK_UP(library, debuginfod_begin)() : NULL;
    if (!client) {
        cxp_note(listener, CXXPROBE_NOTE_WARNING,
                 "DEBUGINFOD_URLS is set, but " LIBRARY " cannot be used. Install Debian's libdebuginfod1.");
        return NULL;
    }
    cxp_note(listener, CXXPROBE_NOTE_TRACE, "Asking debuginfod for build %s", build_id);
    Download download = {listener, 0};
    LOOK_UP(library, debuginfod_set_user_data)(client, &download);
    LOOK_UP(library, debuginfod_set_progressfn)(client, report_progress);
    char *path = NULL;
    int fd = LOOK_UP(library, debuginfod_find_debuginfo)(client, (const unsigned char *)build_id, 0, &path);
    LOOK_UP(library, debuginfod_end)(client);
    if (download.done > 0)
        cxp_progress(listener, ACTIVITY, download.done, download.done);
    if (fd >= 0) {
        close(fd);
        return path;
    }
    if (fd != -ENOENT)
        cxp_note(listener, CXXPROBE_NOTE_WARNING, "debuginfod did not deliver build %s: %s. Check DEBUGINFOD_URLS.",
                 build_id, g_strerror(-fd));
    return NULL;
}
