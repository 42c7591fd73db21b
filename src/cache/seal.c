#include "cache/seal.h"

#include "elf/file.h"
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_SEAL_BYTES 256

static char *seal_text(const struct stat *index)
{
    g_autofree char *boot = NULL;
    g_autofree char *stamp = cxp_file_stamp(index);
    return g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL) ? g_strconcat(boot, stamp, NULL)
                                                                                     : NULL;
}

bool cxp_seal_holds(const CxpCacheFolder *folder, const char *name, const struct stat *index)
{
    struct stat status;
    int fd = cxp_cache_folder_open_file(folder, name, CXP_CACHE_SEAL, O_RDONLY, &status);
    if (fd < 0)
        return false;
    char found[MAX_SEAL_BYTES + 1] = "";
    g_autofree char *wanted = seal_text(index);
    bool holds = read(fd, found, MAX_SEAL_BYTES) > 0 && g_strcmp0(found, wanted) == 0;
    futimens(fd, NULL);
    close(fd);
    return holds;
}

void cxp_seal_set(const CxpCacheFolder *folder, const char *name, const struct stat *index)
{
    struct stat status;
    g_autofree char *text = cxp_cache_folder_file_limit(folder) >= MAX_SEAL_BYTES ? seal_text(index) : NULL;
    int fd =
        text ? cxp_cache_folder_open_file(folder, name, CXP_CACHE_SEAL, O_WRONLY | O_CREAT | O_TRUNC, &status) : -1;
    if (fd < 0)
        return;
    /* One that is cut short does not hold, which only costs another check. */
    dprintf(fd, "%s", text);
    close(fd);
}
