#include "samples/origin.h"

#include "base/error.h"
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

/* perf keeps this much of a build id, and older versions pad a shorter one with zeros. */
#define RECORDED_ID_DIGITS 40
/* File times come from a clock that moves only with the timer's tick. */
#define FILE_CLOCK_TICK_SECONDS 0.01

void cxp_origin_init(CxpOrigin *self, const CxpModuleOptions *options)
{
    *self = (CxpOrigin){
        .options = *options,
        .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .kernel_modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

void cxp_origin_clear(CxpOrigin *self)
{
    g_hash_table_unref(self->build_ids);
    g_hash_table_unref(self->kernel_modules);
    g_free(self->host);
    g_free(self->release);
    g_free(self->kernel_anchor);
}

static bool ids_match(const char *recorded, const char *actual)
{
    if (!actual)
        return false;
    size_t length = MIN(strlen(actual), RECORDED_ID_DIGITS);
    return strncmp(recorded, actual, length) == 0 && recorded[length + strspn(recorded + length, "0")] == '\0';
}

/* Where perf record leaves its copy of a file that had samples. */
static char *cached_copy(const char *build_id, const char *name)
{
    return g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(), build_id, build_id + 2, name);
}

static const CxpElfFile *file_of(const CxpProgram *program)
{
    return cxp_binary_file(cxp_program_binary(program));
}

static CxpProgram *open_program(const CxpOrigin *self, const char *path, const char *root, const char *debug_file,
                                GError **error)
{
    CxxprobeProgramOptions options = {
        .size = sizeof options,
        .listener = self->options.listener,
        .symfs = self->options.symfs,
        .no_cache = self->options.no_cache,
        .root = root,
        .debug_file = debug_file,
    };
    return cxp_program_open(path, &options, error);
}

static bool is_from_other_host(const CxpOrigin *self)
{
    return self->host && strcmp(self->host, g_get_host_name()) != 0;
}

static bool is_after_the_end(const CxpOrigin *self, struct timespec time)
{
    return self->ended.tv_sec &&
           (time.tv_sec != self->ended.tv_sec ? time.tv_sec > self->ended.tv_sec : time.tv_nsec > self->ended.tv_nsec);
}

/* A file that is overwritten keeps its inode, and perf reads build ids only at the end. But the last sample came before
 * the end, which gives the latest time of day that this sample can have. */
static bool was_written_between_sample_and_end(const CxpOrigin *self, const struct stat *file)
{
    if (!self->ended.tv_sec || !self->sample_time || self->sample_time > self->last_sample_time ||
        is_after_the_end(self, file->st_ctim) || is_from_other_host(self))
        return false;
    double written_before_end = (double)(self->ended.tv_sec - file->st_mtim.tv_sec) +
                                (double)(self->ended.tv_nsec - file->st_mtim.tv_nsec) / 1e9;
    /* Some archives keep only the seconds of a recording's time. */
    double doubt = self->ended.tv_nsec ? FILE_CLOCK_TICK_SECONDS : 1;
    return written_before_end >= 0 &&
           written_before_end + doubt < (double)(self->last_sample_time - self->sample_time) / 1e9;
}

/* A linker's new output often gets the inode number of the file that it replaces, but never its generation. */
static bool has_other_generation(const char *path, uint64_t generation)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    long actual = 0;
    bool differs = generation && ioctl(fd, FS_IOC_GETVERSION, &actual) == 0 && (uint32_t)actual != (uint32_t)generation;
    close(fd);
    return differs;
}

/* Device numbers are no help, nor are an inode's high bits: overlayfs and btrfs give stat() others. */
static bool is_other_inode(const CxpOrigin *self, const CxpElfFile *found, const CxpFileIdentity *file)
{
    if (!file->inode || is_from_other_host(self))
        return false;
    return (uint32_t)cxp_elf_file_stat(found)->st_ino != (uint32_t)file->inode ||
           has_other_generation(cxp_elf_file_path(found), file->generation);
}

static const char *recorded_id(const CxpOrigin *self, const CxpFileIdentity *file)
{
    return file->build_id ? file->build_id : g_hash_table_lookup(self->build_ids, file->path);
}

static bool check_id(const CxpProgram *program, const char *build_id, GError **error)
{
    return ids_match(build_id, cxp_elf_file_build_id(file_of(program))) ||
           cxp_fail(error, CXXPROBE_ERROR_ABSENT,
                    "it has been rebuilt: the recording has build id %s. Put that build under a folder, at the same "
                    "path, and give the folder to --symfs.",
                    build_id);
}

/* EXISTS if the build id in the recording is that of the newcomer, so that no copy of that build will do either. */
static bool check_in_place(const CxpOrigin *self, const CxpProgram *program, const CxpFileIdentity *file,
                           GError **error)
{
    const struct stat *status = cxp_elf_file_stat(file_of(program));
    const char *build_id = recorded_id(self, file);
    if (build_id && !check_id(program, build_id, error))
        return false;
    if (file->build_id)
        return true;
    bool is_other = is_other_inode(self, file_of(program), file);
    bool is_replaced = build_id ? is_other && self->ended.tv_sec && !is_after_the_end(self, status->st_ctim)
                                : is_other || is_after_the_end(self, status->st_mtim);
    if (is_replaced || was_written_between_sample_and_end(self, status))
        return cxp_fail(error, CXXPROBE_ERROR_EXISTS, "it has been replaced since it was mapped.%s",
                        self->options.is_live ? "" : " If it is the same build, pass --symfs /.");
    return true;
}

static CxpProgram *open_in_place(const CxpOrigin *self, const char *root, const CxpFileIdentity *file, GError **error)
{
    g_autofree char *path = g_strconcat(root ? root : "", file->path, NULL);
    g_autoptr(CxpProgram) program = open_program(self, path, root, NULL, error);
    return program && check_in_place(self, program, file, error) ? g_steal_pointer(&program) : NULL;
}

/* Only a build id can tell against a copy. */
static CxpProgram *open_copy(const CxpOrigin *self, const char *path, const char *debug_file, const char *build_id)
{
    g_autoptr(CxpProgram) program = open_program(self, path, NULL, debug_file, NULL);
    return program && (!build_id || check_id(program, build_id, NULL)) ? g_steal_pointer(&program) : NULL;
}

static CxpProgram *open_cached(const CxpOrigin *self, const char *build_id, const char *name)
{
    g_autofree char *path = cached_copy(build_id, name);
    g_autofree char *debug_file = cached_copy(build_id, "debug");
    return open_copy(self, path, g_file_test(debug_file, G_FILE_TEST_IS_REGULAR) ? debug_file : NULL, build_id);
}

static bool is_running_kernel(const CxpOrigin *self, const char *build_id)
{
    struct utsname running;
    if (!build_id)
        return !self->release || (uname(&running) == 0 && strcmp(running.release, self->release) == 0);
    g_autofree char *notes = NULL;
    size_t size = 0;
    if (!g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL))
        return false;
    g_autofree char *hex = cxp_build_id_text((CxpBytes){(const uint8_t *)notes, size});
    return strstr(hex, build_id) != NULL;
}

/* The kernel maps one vDSO into every process of a kind, and so into this one. */
static CxpProgram *open_own_vdso(const CxpOrigin *self, const char *build_id)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    ssize_t size = (ssize_t)header->e_shoff + header->e_shnum * header->e_shentsize;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    CxpProgram *program = write(fd, header, size) == size ? open_copy(self, path, NULL, build_id) : NULL;
    close(fd);
    return program;
}

static CxpProgram *open_vdso(const CxpOrigin *self, const char *build_id, GError **error)
{
    CxpProgram *program = build_id || is_running_kernel(self, NULL) ? open_own_vdso(self, build_id) : NULL;
    if (!program && build_id)
        program = open_cached(self, build_id, "vdso");
    if (!program)
        cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "it belongs to another kernel than the one that is running.");
    return program;
}

CxpProgram *cxp_origin_open(const CxpOrigin *self, int32_t pid, const CxpFileIdentity *file, GError **error)
{
    const char *build_id = recorded_id(self, file);
    if (strcmp(file->path, "[vdso]") == 0)
        return open_vdso(self, build_id, error);

    g_autofree char *copy = self->options.symfs ? g_build_filename(self->options.symfs, file->path, NULL) : NULL;
    CxpProgram *program = copy ? open_copy(self, copy, NULL, build_id) : NULL;
    g_autoptr(GError) cause = NULL;
    if (!program)
        program = open_in_place(self, NULL, file, &cause);
    if (!program && self->options.is_live) {
        g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
        program = open_in_place(self, root, file, NULL);
    }
    if (!program && build_id && !g_error_matches(cause, CXP_ERROR, CXXPROBE_ERROR_EXISTS))
        program = open_cached(self, build_id, "elf");
    if (!program)
        g_propagate_error(error, g_steal_pointer(&cause));
    return program;
}

char *cxp_origin_kallsyms(const CxpOrigin *self, GError **error)
{
    if (self->options.kallsyms)
        return g_strdup(self->options.kallsyms);
    const char *build_id = g_hash_table_lookup(self->build_ids, CXP_KERNEL_NAME);
    if (is_running_kernel(self, build_id))
        return g_strdup("/proc/kallsyms");
    g_autofree char *copy = build_id ? cached_copy(build_id, "kallsyms") : NULL;
    if (copy && g_file_test(copy, G_FILE_TEST_IS_REGULAR))
        return g_steal_pointer(&copy);
    cxp_error_set(error, CXXPROBE_ERROR_ABSENT,
                  "another kernel was recorded than the one that is running. Give a copy of its /proc/kallsyms to "
                  "--kallsyms.");
    return NULL;
}

bool cxp_origin_check_owner(const struct stat *status, const char *path, GError **error)
{
    return status->st_uid == 0 || status->st_uid == geteuid() ||
           cxp_fail(error, CXXPROBE_ERROR_PERMISSION, "%s is not owned by you or by root. Pass -f to read it anyway.",
                    path);
}
