#include "elf/mappings.h"

#include "base/error.h"
#include <inttypes.h>
#include <stdio.h>

static void mapping_clear(void *mapping)
{
    g_free(((CxpMapping *)mapping)->path);
}

static void add_if_executable(GArray *mappings, const char *line)
{
    CxpMapping mapping = {0};
    char access[5] = "";
    int path_start = 0;
    int fields = sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &mapping.range.start,
                        &mapping.range.end, access, &mapping.file_offset, &mapping.major, &mapping.minor,
                        &mapping.inode, &path_start);
    if (fields != 7 || access[2] != 'x')
        return;
    mapping.path = g_strndup(line + path_start, strcspn(line + path_start, "\n"));
    g_array_append_val(mappings, mapping);
}

GArray *cxp_mappings_read(int pid, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    FILE *file = fopen(path, "re");
    if (!file) {
        cxp_error_set_errno(error, "%s", path);
        return NULL;
    }
    GArray *mappings = g_array_new(false, false, sizeof(CxpMapping));
    g_array_set_clear_func(mappings, mapping_clear);
    g_autofree char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;)
        add_if_executable(mappings, line);
    fclose(file);
    return mappings;
}
