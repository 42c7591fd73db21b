#include "elf/mappings.h"

#include "base/error.h"
#include <inttypes.h>
#include <stdio.h>

static void mapping_clear(void *mapping)
{
    g_free(((CxpMapping *)mapping)->path);
}

static void add_mapping(GArray *mappings, const char *line, bool only_code)
{
    CxpMapping mapping = {0};
    char access[5] = "";
    int path_start = 0;
    int fields = sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &mapping.range.start,
                        &mapping.range.end, access, &mapping.file_offset, &mapping.major, &mapping.minor,
                        &mapping.inode, &path_start);
    mapping.is_code = access[2] == 'x';
    mapping.is_own_data = access[1] == 'w' && access[3] == 'p';
    if (fields != 7 || (only_code && !mapping.is_code))
        return;
    mapping.path = g_strndup(line + path_start, strcspn(line + path_start, "\n"));
    g_array_append_val(mappings, mapping);
}

static GArray *read_mappings(int pid, bool only_code, GError **error)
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
        add_mapping(mappings, line, only_code);
    fclose(file);
    return mappings;
}

GArray *cxp_mappings_read(int pid, GError **error)
{
    return read_mappings(pid, true, error);
}

GArray *cxp_mappings_read_all(int pid, GError **error)
{
    return read_mappings(pid, false, error);
}

const CxpMapping *cxp_mappings_at(const GArray *mappings, uint64_t addr)
{
    for (guint i = 0; i < mappings->len; i++)
        if (cxp_range_holds(g_array_index(mappings, CxpMapping, i).range, addr))
            return &g_array_index(mappings, CxpMapping, i);
    return NULL;
}

char *cxp_mapping_link(const CxpMapping *self, int pid)
{
    return g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, self->range.start, self->range.end);
}
