#include "cache/folder.h"

#include "base/error.h"
#include "base/range.h"
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define DEFAULT_MEGABYTES 4096
#define MAX_ENTRIES 256

static const char *const SUFFIXES[CXP_CACHE_FILE_COUNT] = {".index", ".seal", ".part"};

static bool is_only_ours(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* sudo may keep the HOME of the user who called it. */
static char *own_home(void)
{
    const char *home = g_getenv("HOME");
    struct stat status;
    if (home && g_path_is_absolute(home) && (stat(home, &status) != 0 || status.st_uid == geteuid()))
        return g_strdup(home);
    struct passwd account, *found = NULL;
    char texts[4096];
    getpwuid_r(geteuid(), &account, texts, sizeof texts, &found);
    return g_strdup(found ? found->pw_dir : "/");
}

static char *locate(void)
{
    const char *base = g_getenv("XDG_CACHE_HOME");
    if (base && g_path_is_absolute(base))
        return g_build_filename(base, "cxxprobe", NULL);
    g_autofree char *home = own_home();
    return g_build_filename(home, ".cache", "cxxprobe", NULL);
}

static bool read_limit(uint64_t *limit, GError **error)
{
    const char *text = g_getenv("CXXPROBE_CACHE_MB");
    guint64 megabytes = DEFAULT_MEGABYTES;
    if (text && *text && !g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &megabytes, NULL))
        return cxp_fail(error, CXXPROBE_ERROR_INVALID, "CXXPROBE_CACHE_MB is '%s', and not a number of megabytes.",
                        text);
    *limit = megabytes << 20;
    return true;
}

static bool fail_untrusted(const char *path, GError **error)
{
    return cxp_fail(error, CXXPROBE_ERROR_PERMISSION,
                    "The index cache is not used, since another user can change %s. Set XDG_CACHE_HOME to a folder of "
                    "your own.",
                    path);
}

/* Whoever owns a folder on the way could lead us elsewhere, and would be left with files that they cannot delete. */
static bool check_ancestors(const char *path, GError **error)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        g_autofree char *ancestor = g_strndup(path, (size_t)(slash - path));
        struct stat link, target;
        if (lstat(ancestor, &link) != 0 || stat(ancestor, &target) != 0)
            break;
        if ((link.st_uid && link.st_uid != geteuid()) || (target.st_uid && target.st_uid != geteuid()))
            return fail_untrusted(ancestor, error);
    }
    return true;
}

static bool enter(CxpCacheFolder *self, GError **error)
{
    struct stat link, target;
    if (lstat(self->path, &link) != 0)
        return errno == ENOENT || cxp_fail_errno(error, "%s", self->path);
    self->fd = open(self->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (self->fd < 0 || fstat(self->fd, &target) != 0)
        return cxp_fail_errno(error, "%s", self->path);
    if (link.st_uid == geteuid() && is_only_ours(&target))
        return true;
    close(self->fd);
    self->fd = -1;
    return fail_untrusted(self->path, error);
}

CxpCacheFolder *cxp_cache_folder_open(GError **error)
{
    g_autoptr(CxpCacheFolder) self = g_new(CxpCacheFolder, 1);
    *self = (CxpCacheFolder){.path = locate(), .fd = -1};
    bool ok = read_limit(&self->limit, error) && check_ancestors(self->path, error) && enter(self, error);
    return ok ? g_steal_pointer(&self) : NULL;
}

bool cxp_cache_folder_create(CxpCacheFolder *self, GError **error)
{
    if (self->fd >= 0)
        return true;
    if (g_mkdir_with_parents(self->path, S_IRWXU) != 0)
        return cxp_fail_errno(error, "Cannot create %s", self->path);
    return enter(self, error);
}

void cxp_cache_folder_free(CxpCacheFolder *self)
{
    if (!self)
        return;
    if (self->fd >= 0)
        close(self->fd);
    g_free(self->path);
    g_free(self);
}

uint64_t cxp_cache_folder_file_limit(const CxpCacheFolder *self)
{
    struct rlimit own = {0};
    getrlimit(RLIMIT_FSIZE, &own);
    return MIN(self->limit, own.rlim_cur);
}

int cxp_cache_folder_open_file(const CxpCacheFolder *self, const char *name, CxpCacheFile which, int flags,
                               struct stat *status)
{
    g_autofree char *file = g_strconcat(name, SUFFIXES[which], NULL);
    if (fstatat(self->fd, file, status, AT_SYMLINK_NOFOLLOW) == 0 &&
        !(S_ISREG(status->st_mode) && is_only_ours(status)) && unlinkat(self->fd, file, 0) != 0)
        return -1;
    int fd = openat(self->fd, file, flags | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0)
        fstat(fd, status);
    return fd;
}

bool cxp_cache_folder_publish(const CxpCacheFolder *self, const char *name, GError **error)
{
    g_autofree char *part = g_strconcat(name, SUFFIXES[CXP_CACHE_PART], NULL);
    g_autofree char *index = g_strconcat(name, SUFFIXES[CXP_CACHE_INDEX], NULL);
    return renameat(self->fd, part, self->fd, index) == 0 || cxp_fail_errno(error, "%s/%s", self->path, part);
}

bool cxp_cache_folder_remove(const CxpCacheFolder *self, const char *name, GError **error)
{
    for (size_t i = 0; i < CXP_CACHE_FILE_COUNT; i++) {
        g_autofree char *file = g_strconcat(name, SUFFIXES[i], NULL);
        if (unlinkat(self->fd, file, 0) != 0 && errno != ENOENT)
            return cxp_fail_errno(error, "Cannot delete %s/%s", self->path, file);
    }
    return true;
}

static bool is_entry_file(const char *file)
{
    if (strspn(file, "0123456789abcdef") != CXP_CACHE_NAME_LENGTH)
        return false;
    for (size_t i = 0; i < CXP_CACHE_FILE_COUNT; i++)
        if (strcmp(file + CXP_CACHE_NAME_LENGTH, SUFFIXES[i]) == 0)
            return true;
    return false;
}

static CxpCacheItem *item_for(GArray *items, const char *file)
{
    for (guint i = 0; i < items->len; i++)
        if (g_str_has_prefix(file, g_array_index(items, CxpCacheItem, i).name))
            return &g_array_index(items, CxpCacheItem, i);
    CxpCacheItem item = {0};
    g_strlcpy(item.name, file, sizeof item.name);
    g_array_append_val(items, item);
    return &g_array_index(items, CxpCacheItem, items->len - 1);
}

static int compare_by_use(gconstpointer left, gconstpointer right)
{
    const CxpCacheItem *a = left, *b = right;
    return a->used_at != b->used_at ? cxp_compare(b->used_at, a->used_at) : strcmp(a->name, b->name);
}

GArray *cxp_cache_folder_list(const CxpCacheFolder *self)
{
    GArray *items = g_array_new(false, false, sizeof(CxpCacheItem));
    g_autoptr(GDir) files = g_dir_open(self->path, 0, NULL);
    for (const char *file; files && (file = g_dir_read_name(files));) {
        struct stat status;
        if (!is_entry_file(file) || fstatat(self->fd, file, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        CxpCacheItem *item = item_for(items, file);
        item->bytes += (uint64_t)status.st_size;
        item->used_at = MAX(item->used_at, status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000);
    }
    g_array_sort(items, compare_by_use);
    return items;
}

void cxp_cache_folder_trim(const CxpCacheFolder *self, uint64_t room, const char *kept)
{
    g_autoptr(GArray) items = cxp_cache_folder_list(self);
    uint64_t total = room;
    for (guint i = 0; i < items->len; i++)
        total += g_array_index(items, CxpCacheItem, i).bytes;
    for (guint i = items->len; i-- > 0;) {
        const CxpCacheItem *item = &g_array_index(items, CxpCacheItem, i);
        bool is_in_the_way = i >= MAX_ENTRIES || (total > self->limit && item->bytes > 0);
        if (is_in_the_way && strcmp(item->name, kept) != 0 && cxp_cache_folder_remove(self, item->name, NULL))
            total -= item->bytes;
    }
}
