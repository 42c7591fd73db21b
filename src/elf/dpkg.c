#include "elf/dpkg.h"

#include "base/range.h"
#include "elf/root.h"

#define LISTS "/var/lib/dpkg/info"

static bool lists_line(CxpBytes list, const char *path)
{
    g_autofree char *line = g_strconcat("\n", path, "\n", NULL);
    return list.size > 0 && memmem(list.data, list.size, line, strlen(line));
}

static bool owns(const char *root, const char *list_name, const char *path)
{
    g_autofree char *list_path = g_build_filename(LISTS, list_name, NULL);
    g_autoptr(CxpMapped) file = cxp_root_map(root, list_path);
    CxpBytes list = file ? cxp_mapped_bytes(file) : (CxpBytes){0};
    /* Where /lib is a link to /usr/lib, a package may list the short path. */
    return lists_line(list, path) || (g_str_has_prefix(path, "/usr/") && lists_line(list, path + strlen("/usr")));
}

static size_t common_length(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

/* Most packages are named after their files, so in this order few lists are read. */
static int compare_likeness(const void *a, const void *b, void *file_name)
{
    return cxp_compare(common_length(*(char *const *)b, file_name), common_length(*(char *const *)a, file_name));
}

static GPtrArray *list_names(const char *root)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = cxp_root_join(root, LISTS);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_suffix(name, ".list"))
            g_ptr_array_add(names, g_strdup(name));
    return names;
}

char *cxp_dpkg_owner(const char *root, const char *path)
{
    bool is_in_usr = g_str_has_prefix(path, "/usr/") && !g_str_has_prefix(path, "/usr/local/");
    if (!is_in_usr && !g_str_has_prefix(path, "/lib") && !g_str_has_prefix(path, "/bin/") &&
        !g_str_has_prefix(path, "/sbin/"))
        return NULL;
    g_autoptr(GPtrArray) names = list_names(root);
    g_ptr_array_sort_with_data(names, compare_likeness, strrchr(path, '/') + 1);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (owns(root, name, path))
            return g_strndup(name, MIN(strcspn(name, ":"), strlen(name) - strlen(".list")));
    }
    return NULL;
}
