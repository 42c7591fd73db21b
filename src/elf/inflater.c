#include "elf/inflater.h"

#include <isa-l/igzip_lib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

/* The input goes in large pieces, since each drop interrupts the other threads. */
#define DROP_BYTES ((size_t)2 * CXP_HUGE_PAGE_BYTES)
#define SKIP_BYTES ((size_t)256 << 10)

struct CxpInflater {
    CxpBytes packed;
    size_t consumed;
    struct inflate_state *zlib;
    ZSTD_DStream *zstd;
};

CxpInflater *cxp_inflater_new(CxpBytes packed, uint32_t compression)
{
    CxpInflater *self = g_new0(CxpInflater, 1);
    self->packed = packed;
    if (compression == ELFCOMPRESS_ZSTD) {
        self->zstd = ZSTD_createDStream();
        return self;
    }
    self->zlib = g_new(struct inflate_state, 1);
    isal_inflate_init(self->zlib);
    self->zlib->crc_flag = ISAL_ZLIB;
    return self;
}

CxpInflater *cxp_inflater_copy(const CxpInflater *self)
{
    CxpInflater *copy = g_memdup2(self, sizeof *self);
    copy->zlib = g_memdup2(self->zlib, sizeof *self->zlib);
    return copy;
}

void cxp_inflater_free(CxpInflater *self)
{
    if (!self)
        return;
    g_free(self->zlib);
    ZSTD_freeDStream(self->zstd);
    g_free(self);
}

void cxp_drop_pages(const uint8_t *start, const uint8_t *end)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    start += -(uintptr_t)start % page;
    end -= (uintptr_t)end % page;
    if (start < end)
        madvise((void *)start, (size_t)(end - start), MADV_DONTNEED);
}

static bool read_zlib(CxpInflater *self, uint8_t *out, size_t count, bool is_last)
{
    struct inflate_state *state = self->zlib;
    state->next_in = (uint8_t *)self->packed.data + self->consumed;
    state->avail_in = (uint32_t)MIN(self->packed.size - self->consumed, INT32_MAX);
    state->next_out = out;
    state->avail_out = (uint32_t)count;
    int status = isal_inflate(state);
    self->consumed = (size_t)(state->next_in - self->packed.data);
    return status == ISAL_DECOMP_OK && state->avail_out == 0 && (!is_last || state->block_state == ISAL_BLOCK_FINISH);
}

static bool read_zstd(CxpInflater *self, void *out, size_t count, bool is_last)
{
    ZSTD_inBuffer input = {self->packed.data, self->packed.size, self->consumed};
    ZSTD_outBuffer output = {out, count, 0};
    /* Linkers write a frame for each shard, and a call stops at the end of one. */
    for (size_t left_in_frame = 0; output.pos < count || (is_last && left_in_frame);) {
        size_t before = input.pos + output.pos;
        if (!self->zstd || ZSTD_isError(left_in_frame = ZSTD_decompressStream(self->zstd, &output, &input)) ||
            input.pos + output.pos == before)
            return false;
    }
    self->consumed = input.pos;
    return true;
}

bool cxp_inflater_read(CxpInflater *self, uint8_t *out, size_t count, bool is_last)
{
    size_t behind = self->consumed - self->consumed % DROP_BYTES;
    if (!(self->zlib ? read_zlib(self, out, count, is_last) : read_zstd(self, out, count, is_last)))
        return false;
    if (is_last || self->consumed - behind >= DROP_BYTES)
        cxp_drop_pages(self->packed.data + behind, self->packed.data + self->consumed);
    return true;
}

bool cxp_inflater_skip(CxpInflater *self, size_t count, bool is_last)
{
    g_autofree uint8_t *waste = g_malloc(MIN(count, SKIP_BYTES));
    for (size_t piece; (piece = MIN(count, SKIP_BYTES)); count -= piece)
        if (!cxp_inflater_read(self, waste, piece, is_last && piece == count))
            return false;
    return true;
}
