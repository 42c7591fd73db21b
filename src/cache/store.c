#include "cache/store.h"

#include "base/error.h"
#include "cache/seal.h"
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Its header is NULL if it is no entry. */
static CxpStored *map(const CxpCacheFolder *folder, const char *name, struct stat *status)
{
    int fd = cxp_cache_folder_open_file(folder, name, CXP_CACHE_INDEX, O_RDONLY, status);
    if (fd < 0)
        return NULL;
    CxpStored *self = g_new0(CxpStored, 1);
    self->fd = fd;
    g_autofree char *what = g_strconcat("An index in ", folder->path, NULL);
    self->mapped = cxp_mapped_new(fd, what, false, NULL);
    if (!self->mapped) {
        cxp_stored_free(self);
        return NULL;
    }
    self->file = cxp_mapped_bytes(self->mapped);
    self->header = cxp_entry_header(self->file, name);
    return self;
}

CxpStored *cxp_store_load(const CxpCacheFolder *folder, const char *name)
{
    struct stat status;
    g_autoptr(CxpStored) self = map(folder, name, &status);
    if (!self || (self->header && cxp_seal_holds(folder, name, &status)))
        return g_steal_pointer(&self);
    if (!self->header || !cxp_entry_has_right_checksums(self->file) || !cxp_entry_has_sound_index(self->file)) {
        cxp_store_discard(folder, name);
        return NULL;
    }
    cxp_seal_set(folder, name, &status);
    return g_steal_pointer(&self);
}

void cxp_stored_free(CxpStored *self)
{
    if (!self)
        return;
    close(self->fd);
    cxp_mapped_free(self->mapped);
    g_free(self);
}

void cxp_store_discard(const CxpCacheFolder *folder, const char *name)
{
    if (cxp_cache_folder_remove(folder, name, NULL))
        cxp_store_mark(folder, name);
}

char *cxp_store_describe(const CxpCacheFolder *folder, const char *name)
{
    struct stat status;
    g_autoptr(CxpStored) stored = map(folder, name, &status);
    if (!stored || !stored->header)
        return NULL;
    CxpBytes path = cxp_entry_block(stored->file, CXP_BLOCK_PATH);
    return g_strndup((const char *)path.data, path.size);
}

static bool find_part(const CxpCacheFolder *folder, const char *name, int flags, struct stat *status)
{
    int fd = cxp_cache_folder_open_file(folder, name, CXP_CACHE_PART, O_RDONLY | flags, status);
    return fd >= 0 && close(fd) == 0;
}

bool cxp_store_mark(const CxpCacheFolder *folder, const char *name)
{
    struct stat status;
    if (find_part(folder, name, 0, &status))
        return true;
    if (find_part(folder, name, O_CREAT, &status))
        cxp_cache_folder_trim(folder, 0, name);
    return false;
}

static bool make_room(const CxpCacheFolder *folder, const CxpStoreJob *job, GError **error)
{
    uint64_t megabytes = (job->most_bytes >> 20) + 1;
    if (job->most_bytes > folder->limit)
        return cxp_fail(error, CXXPROBE_ERROR_LIMIT,
                        "The index of %s needs up to %" PRIu64 " MB, and CXXPROBE_CACHE_MB allows %" PRIu64 ".",
                        job->debug_path, megabytes, folder->limit >> 20);
    cxp_cache_folder_trim(folder, job->most_bytes, job->name);
    /* The machine's own work has a better claim on the rest of a disk that is nearly full. */
    struct statvfs disk;
    if (fstatvfs(folder->fd, &disk) == 0 && disk.f_blocks &&
        disk.f_bavail * disk.f_frsize < job->most_bytes + MIN(disk.f_blocks * disk.f_frsize / 10, folder->limit))
        return cxp_fail(error, CXXPROBE_ERROR_SYSTEM, "The disk that holds %s is too full for %" PRIu64 " MB more.",
                        folder->path, megabytes);
    return true;
}

static bool fill_part(const CxpCacheFolder *folder, const CxpStoreJob *job, int fd, GError **error)
{
    /* Whoever left bytes in it was killed, and so maps them no more. */
    if (ftruncate(fd, 0) != 0)
        return cxp_fail_errno(error, "Cannot write an index to %s", folder->path);
    CxpEntryWriter writer = cxp_entry_writer(fd, folder->path, job->name, cxp_cache_folder_file_limit(folder));
    CxpBytes path = {(const uint8_t *)job->debug_path, strlen(job->debug_path)};
    return make_room(folder, job, error) && job->write_blocks(job->data, &writer, error) &&
           cxp_entry_write_block(&writer, CXP_BLOCK_PATH, path, error) && cxp_entry_write_header(&writer, error);
}

static bool write_locked(const CxpCacheFolder *folder, const CxpStoreJob *job, int fd, GError **error)
{
    struct stat status = {0}, part;
    /* The run that had the lock before us may have made this file the index. */
    if (fstat(fd, &status) != 0 || !find_part(folder, job->name, 0, &part) || part.st_ino != status.st_ino)
        return status.st_nlink > 0 ||
               cxp_fail(error, CXXPROBE_ERROR_BUSY, "Another run removed the index of %s.", job->debug_path);
    if (!fill_part(folder, job, fd, error) || !cxp_cache_folder_publish(folder, job->name, error)) {
        cxp_cache_folder_remove(folder, job->name, NULL);
        return false;
    }
    if (fstat(fd, &status) == 0)
        cxp_seal_set(folder, job->name, &status);
    cxp_cache_folder_trim(folder, 0, job->name);
    return true;
}

bool cxp_store_write(const CxpCacheFolder *folder, const CxpStoreJob *job, GError **error)
{
    struct stat status;
    int fd = cxp_cache_folder_open_file(folder, job->name, CXP_CACHE_PART, O_RDWR | O_CREAT, &status);
    if (fd < 0)
        return cxp_fail_errno(error, "Cannot write an index to %s", folder->path);
    bool ok = flock(fd, LOCK_EX | (job->waits ? 0 : LOCK_NB)) == 0
                  ? write_locked(folder, job, fd, error)
                  : cxp_fail_errno(error, "Cannot lock a file in %s", folder->path);
    /* A mapping of the file would keep the lock. */
    flock(fd, LOCK_UN);
    close(fd);
    return ok;
}
