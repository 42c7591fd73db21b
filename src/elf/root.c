#include "elf/root.h"

#include "base/error.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#define MAX_LINKS 40 /* the kernel's limit */

/* openat2() with RESOLVE_IN_ROOT does this walk, but only from Linux 5.6, and does not say where it ended. */
typedef struct Walk {
    GArray *folders;  /* descriptors, from the root down, so that ".." never asks the file system */
    GString *reached; /* the path of the last folder */
    GString *rest;
    unsigned links;
} Walk;

static void close_descriptor(void *fd)
{
    int number = errno;
    close(*(int *)fd);
    errno = number;
}

static void walk_clear(Walk *self)
{
    g_array_unref(self->folders);
    g_string_free(self->reached, true);
    g_string_free(self->rest, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

static int current_folder(const Walk *self)
{
    return g_array_index(self->folders, int, self->folders->len - 1);
}

static void leave_folder(Walk *self)
{
    if (self->folders->len == 1)
        return;
    g_array_set_size(self->folders, self->folders->len - 1);
    g_string_truncate(self->reached, (size_t)(strrchr(self->reached->str, '/') - self->reached->str));
}

static bool enter_folder(Walk *self, const char *name)
{
    int fd = openat(current_folder(self), name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return false;
    g_array_append_val(self->folders, fd);
    g_string_append_printf(self->reached, "/%s", name);
    return true;
}

static bool follow_link(Walk *self, const char *name)
{
    if (++self->links > MAX_LINKS) {
        errno = ELOOP;
        return false;
    }
    char target[PATH_MAX];
    ssize_t length = readlinkat(current_folder(self), name, target, sizeof target);
    if (length <= 0)
        return false;
    while (target[0] == '/' && self->folders->len > 1)
        leave_folder(self);
    g_string_prepend_len(self->rest, target, length);
    return true;
}

static char *take_component(GString *rest)
{
    size_t start = strspn(rest->str, "/");
    size_t length = strcspn(rest->str + start, "/");
    char *name = g_strndup(rest->str + start, length);
    g_string_erase(rest, 0, (gssize)(start + length));
    return name;
}

/* Opening a device or a FIFO can have effects, or block. */
static int open_regular(int folder, const char *name, const struct stat *status, int flags)
{
    if (S_ISREG(status->st_mode))
        return openat(folder, name, flags | O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    errno = S_ISDIR(status->st_mode) ? EISDIR : ENXIO;
    return -1;
}

/* Sets errno on failure. */
static int walk_to_file(Walk *self)
{
    while (self->rest->len > 0) {
        g_autofree char *name = take_component(self->rest);
        if (strcmp(name, "..") == 0)
            leave_folder(self);
        if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        struct stat status;
        if (fstatat(current_folder(self), name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            return -1;
        if (!S_ISLNK(status.st_mode) && self->rest->len == 0) {
            g_string_append_printf(self->reached, "/%s", name);
            return open_regular(current_folder(self), name, &status, O_NOFOLLOW);
        }
        if (!(S_ISLNK(status.st_mode) ? follow_link(self, name) : enter_folder(self, name)))
            return -1;
    }
    errno = EISDIR;
    return -1;
}

static int open_in_root(const char *root, const char *path, char **resolved)
{
    int top = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (top < 0)
        return -1;
    g_auto(Walk) walk = {g_array_new(false, false, sizeof(int)), g_string_new(NULL), g_string_new(path), 0};
    g_array_set_clear_func(walk.folders, close_descriptor);
    g_array_append_val(walk.folders, top);
    int fd = walk_to_file(&walk);
    if (fd >= 0 && resolved)
        *resolved = g_strdup(walk.reached->str);
    return fd;
}

static int open_in_own_root(const char *path, char **resolved)
{
    struct stat status, real_status;
    int fd = stat(path, &status) == 0 ? open_regular(AT_FDCWD, path, &status, 0) : -1;
    if (fd < 0 || !resolved)
        return fd;
    /* A link in /proc leads to a file that its text may not name: a deleted one, or one in a container. */
    char real[PATH_MAX];
    bool is_plain = realpath(path, real) && stat(real, &real_status) == 0 && cxp_same_file(&status, &real_status);
    *resolved = is_plain ? g_strdup(real) : g_canonicalize_filename(path, NULL);
    return fd;
}

int cxp_root_open(const char *root, const char *path, char **resolved, GError **error)
{
    g_autofree char *shown = cxp_root_join(root, path);
    int fd = root ? open_in_root(root, path, resolved) : open_in_own_root(path, resolved);
    if (fd >= 0)
        return fd;
    if (errno == EISDIR || errno == ENXIO)
        cxp_error_set(error, CXXPROBE_ERROR_MALFORMED, "%s is %s. Name a program or a shared library.", shown,
                      errno == EISDIR ? "a folder" : "not a regular file");
    else if (errno == EACCES)
        cxp_error_set(error, CXXPROBE_ERROR_PERMISSION, "%s: %s. Run as root, or as a user who may read it.", shown,
                      g_strerror(EACCES));
    else
        cxp_error_set_errno(error, "%s", shown);
    return -1;
}

CxpElfFile *cxp_root_open_elf(const char *root, const char *path, char **resolved, GError **error)
{
    g_autofree char *inside = NULL;
    int fd = cxp_root_open(root, path, &inside, error);
    if (fd < 0)
        return NULL;
    g_autofree char *name = cxp_root_join(root, inside);
    CxpElfFile *file = cxp_elf_file_adopt(fd, name, error);
    if (file && resolved)
        *resolved = g_steal_pointer(&inside);
    return file;
}

CxpMapped *cxp_root_map(const char *root, const char *path)
{
    int fd = cxp_root_open(root, path, NULL, NULL);
    if (fd < 0)
        return NULL;
    CxpMapped *file = cxp_mapped_new(fd, path, false, NULL);
    close(fd);
    return file;
}

char *cxp_root_join(const char *root, const char *path)
{
    return root ? g_build_filename(root, path, NULL) : g_strdup(path);
}

char *cxp_root_strip(const char *root, const char *shown)
{
    /* The kernel shows a path from the top of its mount namespace, which is above a chroot's root. */
    g_autofree char *top = NULL;
    if (root)
        top = g_str_has_prefix(root, "/proc/") ? g_file_read_link(root, NULL) : realpath(root, NULL);
    if (top && g_str_has_prefix(shown, top) && shown[strlen(top)] == '/')
        shown += strlen(top);
    static const char deleted[] = " (deleted)";
    return g_strndup(shown, strlen(shown) - (g_str_has_suffix(shown, deleted) ? strlen(deleted) : 0));
}

bool cxp_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
