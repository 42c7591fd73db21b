#include "elf/package.h"

#include "elf/root.h"

#define LISTS "/var/lib/dpkg/info"

static bool lists_line(GMappedFile *list, const char *path)
{
    g_autofree char *line = g_strconcat("\n", path, "\n", NULL);
    size_t size = g_mapped_file_get_length(list);
    return size > 0 && memmem(g_mapped_file_get_contents(list), size, line, strlen(line));
}

char *cxp_package_owning(const char *root, const char *path)
{
    bool is_in_usr = g_str_has_prefix(path, "/usr/") && !g_str_has_prefix(path, "/usr/local/");
    if (!is_in_usr && !g_str_has_prefix(path, "/lib") && !g_str_has_prefix(path, "/bin/") &&
        !g_str_has_prefix(path, "/sbin/"))
        return NULL;
    g_autofree char *folder_path = cxp_root_join(root, LISTS);
    g_autoptr(GDir) folder = g_dir_open(folder_path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (!g_str_has_suffix(name, ".list"))
            continue;
        g_autofree char *list_path = g_build_filename(LISTS, name, NULL);
        g_autoptr(GMappedFile) list = cxp_root_map(root, list_path);
        /* Where /lib is a link to /usr/lib, a package may list the short path. */
        if (list && (lists_line(list, path) || (is_in_usr && lists_line(list, path + strlen("/usr")))))
            return g_strndup(name, MIN(strcspn(name, ":"), strlen(name) - strlen(".list")));
    }
    return NULL;
}
