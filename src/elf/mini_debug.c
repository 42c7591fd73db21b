#include "elf/mini_debug.h"

#include "base/error.h"
#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_INFLATED_MIB 256
#define MAX_INFLATED_BYTES ((uint64_t)MAX_INFLATED_MIB << 20)

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(lzma_stream, lzma_end)

static bool inflate_into(int fd, CxpBytes stored, const char *name, GError **error)
{
    g_auto(lzma_stream) stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, MAX_INFLATED_BYTES, 0);
    stream.next_in = stored.data;
    stream.avail_in = stored.size;
    uint8_t buffer[1 << 16];
    while (result == LZMA_OK && stream.total_out <= MAX_INFLATED_BYTES) {
        stream.next_out = buffer;
        stream.avail_out = sizeof buffer;
        result = lzma_code(&stream, LZMA_FINISH);
        size_t size = sizeof buffer - stream.avail_out;
        if (write(fd, buffer, size) != (ssize_t)size)
            return cxp_fail_errno(error, "cannot inflate %s", name);
    }
    if (result == LZMA_OK || result == LZMA_MEMLIMIT_ERROR)
        return cxp_fail(error, CXXPROBE_ERROR_LIMIT, "%s inflates past the limit of %d MiB.", name, MAX_INFLATED_MIB);
    if (result != LZMA_STREAM_END)
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "%s is damaged: it is not a whole xz stream.", name);
    return true;
}

bool cxp_mini_debug_open(const CxpElfFile *program, CxpElfFile **file, GError **error)
{
    *file = NULL;
    CxpBytes stored = {0};
    if (!cxp_section_read(cxp_elf_file_section(program, ".gnu_debugdata"), &stored, error))
        return false;
    if (stored.size == 0)
        return true;
    g_autofree char *name = g_strconcat(cxp_elf_file_path(program), "[.gnu_debugdata]", NULL);
    int fd = memfd_create("gnu_debugdata", MFD_CLOEXEC);
    if (fd < 0)
        return cxp_fail_errno(error, "cannot inflate %s", name);
    if (!inflate_into(fd, stored, name, error)) {
        close(fd);
        return false;
    }
    *file = cxp_elf_file_adopt(fd, name, error);
    return *file != NULL;
}
