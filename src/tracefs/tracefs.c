#include "tracefs/tracefs.h"
#include "base/note.h"
#include "probe/definition.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#define USUAL_ROOT "/sys/kernel/tracing"
#define LIST_NAME "uprobe_events"
#define LOCK_RETRY_MICROSECONDS 5000

struct CxpTracefs {
    char *root;
    int list_fd;
    GHashTable *aliases; /* path -> Alias */
};

typedef struct Alias {
    int fd;
    char text[sizeof CXP_ALIAS_PREFIX "2147483647"];
} Alias;

static void alias_free(gpointer data)
{
    Alias *self = data;
    close(self->fd);
    g_free(self);
}

static bool is_tracefs(const char *path)
{
    struct statfs info;
    return statfs(path, &info) == 0 && info.f_type == TRACEFS_MAGIC;
}

static char *find_other_mount(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return NULL;
    char *root = NULL;
    struct mntent entry;
    char buffer[2 * PATH_MAX];
    while (!root && getmntent_r(mounts, &entry, buffer, sizeof buffer))
        if (g_str_equal(entry.mnt_type, "tracefs") && is_tracefs(entry.mnt_dir))
            root = g_strdup(entry.mnt_dir);
    endmntent(mounts);
    return root;
}

static char *find_or_mount(GError **error)
{
    char *root = is_tracefs(USUAL_ROOT) ? g_strdup(USUAL_ROOT) : find_other_mount();
    if (root)
        return root;
    /* Another run may mount it at the same moment. */
    if (mount("tracefs", USUAL_ROOT, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0 || errno == EBUSY)
        return g_strdup(USUAL_ROOT);
    if (errno == EPERM || errno == EACCES)
        cxp_error_set(error, CXXPROBE_ERROR_PERMISSION,
                      "No permission to mount tracefs on " USUAL_ROOT ". Run as root (sudo); -D works without.");
    else
        cxp_error_set(error, CXXPROBE_ERROR_KERNEL,
                      "Cannot mount tracefs on " USUAL_ROOT ": %s. The kernel needs CONFIG_UPROBE_EVENTS.",
                      g_strerror(errno));
    return NULL;
}

static void explain_open_failure(const char *path, int cause, GError **error)
{
    if (cause == EACCES || cause == EPERM || cause == EROFS)
        cxp_error_set(error, CXXPROBE_ERROR_PERMISSION, "No permission to use %s: %s. %s; -D works without.", path,
                      g_strerror(cause),
                      geteuid() ? "Run as root (sudo)" : "It needs a writable tracefs, and no kernel lockdown");
    else
        cxp_error_set(error, CXXPROBE_ERROR_KERNEL, "Cannot open %s: %s. The kernel needs CONFIG_UPROBE_EVENTS.", path,
                      g_strerror(cause));
}

CxpTracefs *cxp_tracefs_open(bool for_writing, GError **error)
{
    g_autofree char *root = find_or_mount(error);
    if (!root)
        return NULL;
    g_autofree char *path = g_build_filename(root, LIST_NAME, NULL);
    /* Never O_TRUNC, which deletes every probe on the machine. */
    int fd = open(path, (for_writing ? O_WRONLY | O_APPEND : O_RDONLY) | O_CLOEXEC);
    if (fd < 0) {
        explain_open_failure(path, errno, error);
        return NULL;
    }
    CxpTracefs *self = g_new(CxpTracefs, 1);
    *self =
        (CxpTracefs){g_steal_pointer(&root), fd, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, alias_free)};
    return self;
}

void cxp_tracefs_free(CxpTracefs *self)
{
    if (!self)
        return;
    close(self->list_fd);
    g_hash_table_unref(self->aliases);
    g_free(self->root);
    g_free(self);
}

const char *cxp_tracefs_root(const CxpTracefs *self)
{
    return self->root;
}

/* Every mount of tracefs shares one inode for the list, so this lock reaches into containers too. */
bool cxp_tracefs_lock(CxpTracefs *self, const CxxprobeListener *listener, bool (*interrupted)(void *data), void *data,
                      GError **error)
{
    static const char what[] = "Seconds of waiting for another cxxprobe to finish with the kernel's list";
    int64_t started = g_get_monotonic_time();
    uint64_t told = 0;
    int cause;
    while ((cause = flock(self->list_fd, LOCK_EX | LOCK_NB) ? errno : 0) == EWOULDBLOCK &&
           !(interrupted && interrupted(data))) {
        uint64_t seconds = (g_get_monotonic_time() - started) / G_USEC_PER_SEC;
        if (seconds > told)
            cxp_progress(listener, what, told = seconds, 0);
        g_usleep(LOCK_RETRY_MICROSECONDS);
    }
    if (told)
        cxp_progress(listener, what, told, told);
    if (cause == EWOULDBLOCK)
        return cxp_fail(error, CXXPROBE_ERROR_INTERRUPTED, "Interrupted while waiting for another cxxprobe.");
    errno = cause;
    return !cause || cxp_fail_errno(error, "Cannot lock %s/" LIST_NAME, self->root);
}

static char *read_file(const CxpTracefs *self, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(self->root, name, NULL);
    g_autoptr(GError) failure = NULL;
    char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, &failure))
        cxp_error_set(error, CXXPROBE_ERROR_SYSTEM, "%s", failure->message);
    return text;
}

/* The kernel gives a page at a time, and finds its place again by counting lines. So it skips one for each that is
 * deleted from the part already read, by another tool or by a trace that ends. */
char *cxp_tracefs_read(CxpTracefs *self, GError **error)
{
    g_autofree char *text = read_file(self, LIST_NAME, error);
    while (text) {
        char *again = read_file(self, LIST_NAME, error);
        if (again && g_str_has_prefix(again, text)) {
            g_free(again);
            return g_steal_pointer(&text);
        }
        g_free(text);
        text = again;
    }
    return NULL;
}

/* The log is everyone's. An entry is "[TIME] trace_uprobe: error: REASON", "  Command: LINE" and a caret. */
static char *logged_reason(const CxpTracefs *self, const char *line)
{
    g_autofree char *log = read_file(self, "error_log", NULL);
    g_autofree char *command = g_strconcat("\n  Command: ", line, "\n", NULL);
    char *end = log ? g_strrstr(log, command) : NULL;
    if (!end)
        return NULL;
    *end = '\0';
    const char *reason = g_strrstr(log, "error: ");
    return reason ? g_strdup(reason + strlen("error: ")) : NULL;
}

int cxp_tracefs_try(CxpTracefs *self, const char *line)
{
    g_autofree char *text = g_strconcat(line, "\n", NULL);
    size_t length = strlen(text);
    ssize_t written = write(self->list_fd, text, length);
    return written < 0 ? errno : (size_t)written == length ? 0 : EIO;
}

bool cxp_tracefs_write(CxpTracefs *self, const char *line, GError **error)
{
    int cause = cxp_tracefs_try(self, line);
    if (!cause)
        return true;
    g_autofree char *reason = logged_reason(self, line);
    return cxp_fail(error, cause == EEXIST ? CXXPROBE_ERROR_EXISTS : CXXPROBE_ERROR_KERNEL,
                    "The kernel refused this definition (%s):\n  %s", reason ? reason : g_strerror(cause), line);
}

bool cxp_tracefs_delete(CxpTracefs *self, const char *group, const char *name, GError **error)
{
    g_autofree char *line = g_strconcat("-:", group, "/", name, NULL);
    int cause = cxp_tracefs_try(self, line);
    if (cause == EBUSY)
        return cxp_fail(error, CXXPROBE_ERROR_BUSY,
                        "%s:%s is in use. Stop the perf record or perf stat that has it open, or disable it in the "
                        "ftrace instance that has it enabled, and try again.",
                        group, name);
    if (cause)
        return cxp_fail(error, cause == ENOENT ? CXXPROBE_ERROR_ABSENT : CXXPROBE_ERROR_KERNEL,
                        "The kernel would not delete %s:%s: %s.", group, name, g_strerror(cause));
    return true;
}

const char *cxp_tracefs_spell_path(CxpTracefs *self, const char *path, GError **error)
{
    if (cxp_definition_takes_path(path))
        return path;
    Alias *alias = g_hash_table_lookup(self->aliases, path);
    if (alias)
        return alias->text;
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0) {
        cxp_error_set_errno(error, "Cannot open %s", path);
        return NULL;
    }
    alias = g_new(Alias, 1);
    alias->fd = fd;
    snprintf(alias->text, sizeof alias->text, CXP_ALIAS_PREFIX "%d", fd);
    g_hash_table_insert(self->aliases, g_strdup(path), alias);
    return alias->text;
}
