#include "elf/targets.h"

#include "base/error.h"
#include "base/note.h"
#include "elf/dynamic.h"
#include "elf/libraries.h"
#include "elf/library_path.h"
#include "elf/process_files.h"
#include "elf/root.h"
#include <unistd.h>

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

typedef struct Finder {
    const CxxprobeTargetQuery *query;
    int pid;    /* whose root it is, or 0 */
    char *root; /* or NULL */
    GArray *targets;
} Finder;

void cxp_target_clear(CxxprobeTarget *target)
{
    g_free(target->path);
    g_free(target->root);
    g_free(target->name);
}

static void finder_clear(Finder *self)
{
    g_free(self->root);
    g_clear_pointer(&self->targets, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Finder, finder_clear)

static void add_target(Finder *self, const char *path, const char *own_path)
{
    CxxprobeTarget target = {g_strdup(path), g_strdup(self->root), g_strdup(own_path)};
    g_array_append_val(self->targets, target);
}

static void add_path(Finder *self, const char *own_path)
{
    g_autofree char *path = cxp_root_join(self->root, own_path);
    add_target(self, path, own_path);
}

/* The path inside the root, or NULL. */
static char *resolve(const Finder *self, const char *path, bool must_run, GError **error)
{
    g_autofree char *resolved = NULL;
    int fd = cxp_root_open(self->root, path, &resolved, error);
    if (fd < 0)
        return NULL;
    struct stat status;
    bool runs = fstat(fd, &status) == 0 && (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH));
    close(fd);
    return runs || !must_run ? g_steal_pointer(&resolved) : NULL;
}

/* A container's PATH is that of its process. */
static char *command_folders(const Finder *self)
{
    if (!self->root)
        return g_strdup(g_getenv("PATH"));
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", self->pid);
    g_autofree char *variables = NULL;
    size_t size = 0;
    g_file_get_contents(path, &variables, &size, NULL);
    for (size_t at = 0; at < size; at += strlen(variables + at) + 1)
        if (g_str_has_prefix(variables + at, "PATH="))
            return g_strdup(variables + at + strlen("PATH="));
    return NULL;
}

static char *find_command(const Finder *self, const char *name)
{
    g_autofree char *list = command_folders(self);
    g_auto(GStrv) folders = g_strsplit(list ? list : USUAL_PATH, ":", -1);
    char *found = NULL;
    for (char **folder = folders; !found && *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        found = resolve(self, path, true, NULL);
    }
    return found;
}

static char *find_by_name(const Finder *self, const char *name, GError **error)
{
    if (strchr(name, '/'))
        return resolve(self, name, false, error);
    /* A command that is about to be run is not taken from the current folder. */
    bool looks_here = !self->root && !self->query->with_libraries;
    if (looks_here && g_file_test(name, G_FILE_TEST_IS_REGULAR))
        return resolve(self, name, false, error);
    char *path = find_command(self, name);
    if (!path && !cxp_libraries_find(self->root, name, &path, error))
        return NULL;
    if (path)
        cxp_note(&self->query->listener, CXXPROBE_NOTE_TRACE, "'%s' is %s", name, path);
    else
        cxp_error_set(error, CXXPROBE_ERROR_NO_FILE,
                      "'%s' is not %sa command on PATH or an installed library%s. Give the program's path.", name,
                      looks_here ? "a file here, " : "", self->root ? " in the root of that process" : "");
    return path;
}

static bool add_libraries(Finder *self, GError **error)
{
    CxxprobeProgramOptions options = {.size = sizeof options, .root = self->root};
    g_autoptr(CxpBinary) binary =
        cxp_binary_open(g_array_index(self->targets, CxxprobeTarget, 0).path, &options, error);
    if (!binary)
        return false;
    g_autoptr(GPtrArray) paths = cxp_libraries_loaded_by(binary, &self->query->listener);
    for (guint i = 0; i < paths->len; i++)
        add_path(self, paths->pdata[i]);
    return true;
}

static bool add_named(Finder *self, GError **error)
{
    g_autofree char *path = find_by_name(self, self->query->name, error);
    if (!path)
        return false;
    add_path(self, path);
    return !self->query->with_libraries || add_libraries(self, error);
}

typedef bool (*Test)(const CxpProcessFile *mapped, const void *wanted);

static bool has_name(const CxpProcessFile *mapped, const void *name)
{
    return strcmp(mapped->own_path, name) == 0 || strcmp(strrchr(mapped->own_path, '/') + 1, name) == 0;
}

static bool is_library_called(const CxpProcessFile *mapped, const void *name)
{
    g_autoptr(CxpLayout) layout = cxp_layout_new(mapped->file, NULL);
    CxpDynamic dynamic = layout ? cxp_dynamic_read(mapped->file, layout) : (CxpDynamic){0};
    const char *soname = cxp_dynamic_string(&dynamic, DT_SONAME);
    return cxp_library_is_called(strrchr(mapped->own_path, '/') + 1, name) ||
           (soname && cxp_library_is_called(soname, name));
}

static bool is_file_at(const CxpProcessFile *mapped, const void *path)
{
    struct stat status;
    return stat(path, &status) == 0 && cxp_same_file(&status, cxp_elf_file_stat(mapped->file));
}

/* Does nothing once there are targets. A NULL @test takes all. */
static void add_mapped(Finder *self, const GArray *files, Test test, const void *wanted)
{
    if (self->targets->len > 0)
        return;
    for (guint i = 0; i < files->len; i++) {
        const CxpProcessFile *mapped = &g_array_index(files, CxpProcessFile, i);
        if (!test || test(mapped, wanted))
            add_target(self, cxp_elf_file_path(mapped->file), mapped->own_path);
    }
}

static bool add_mapped_by_name(Finder *self, const GArray *files, const char *name, GError **error)
{
    add_mapped(self, files, has_name, name);
    add_mapped(self, files, is_library_called, name);
    add_mapped(self, files, is_file_at, name);
    /* The name may be a link's, as python3 is. */
    g_autofree char *resolved = self->targets->len ? NULL : find_by_name(self, name, NULL);
    if (resolved)
        add_mapped(self, files, has_name, resolved);
    const CxxprobeTarget *found = (const CxxprobeTarget *)(void *)self->targets->data;
    if (self->targets->len > 1)
        return cxp_fail(error, CXXPROBE_ERROR_AMBIGUOUS, "In process %d, '%s' could be %s or %s. Name one of them.",
                        self->pid, name, found[0].path, found[1].path);
    if (self->targets->len == 1)
        return true;
    if (!resolved || !strchr(name, '/'))
        return cxp_fail(error, CXXPROBE_ERROR_NO_FILE,
                        "Process %d has not mapped '%s' (see /proc/%d/maps). For a library that it will load later, "
                        "give the path.",
                        self->pid, name, self->pid);
    cxp_note(&self->query->listener, CXXPROBE_NOTE_WARNING, "Process %d has not mapped %s so far.", self->pid,
             resolved);
    add_path(self, resolved);
    return true;
}

static bool add_from_process(Finder *self, GError **error)
{
    g_autoptr(GArray) files = cxp_process_files(self->pid, self->root, &self->query->listener, error);
    if (!files)
        return false;
    if (self->query->name)
        return add_mapped_by_name(self, files, self->query->name, error);
    add_mapped(self, files, NULL, NULL);
    return true;
}

GArray *cxp_targets_find(const CxxprobeTargetQuery *query, GError **error)
{
    if (query->name ? !*query->name : !query->pid) {
        cxp_error_set(error, CXXPROBE_ERROR_INVALID, "No program is named. Use -x PATH or -p PID.");
        return NULL;
    }
    g_auto(Finder) self = {.query = query, .pid = query->pid ? query->pid : query->namespace_pid};
    self.targets = g_array_new(false, false, sizeof(CxxprobeTarget));
    g_array_set_clear_func(self.targets, (GDestroyNotify)cxp_target_clear);
    if (self.pid && !cxp_process_root(self.pid, &self.root, error))
        return NULL;
    bool found = query->pid ? add_from_process(&self, error) : add_named(&self, error);
    return found ? g_steal_pointer(&self.targets) : NULL;
}
