#include "samples/stream.h"

#include "base/error.h"
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <zstd.h>

#define CHUNK_BYTES (256 << 10)
#define MAX_TRACING_DATA_BYTES (64 << 20)
/* So many records in a row are not there by chance. */
#define RECORDS_AFTER_DAMAGE 6

typedef struct Buffer {
    GByteArray *bytes;
    size_t used; /* from its start */
} Buffer;

struct CxpStream {
    int fd;
    uint64_t size, fetched, damaged_bytes;
    bool has_ended, is_cut;
    int read_errno;
    Buffer stored, inflated;
    ZSTD_DStream *zstd;   /* all compressed records are one zstd stream, cut anywhere */
    ZSTD_inBuffer packed; /* what is left of the last one, which is in @stored */
    bool zstd_may_hold_more;
};

CxpStream *cxp_stream_new(int fd, uint64_t size)
{
    CxpStream *self = g_new(CxpStream, 1);
    *self =
        (CxpStream){.fd = fd, .size = size, .stored.bytes = g_byte_array_new(), .inflated.bytes = g_byte_array_new()};
    return self;
}

void cxp_stream_free(CxpStream *self)
{
    if (!self)
        return;
    ZSTD_freeDStream(self->zstd);
    g_byte_array_unref(self->stored.bytes);
    g_byte_array_unref(self->inflated.bytes);
    g_free(self);
}

static CxpBytes unused(const Buffer *buffer)
{
    return (CxpBytes){buffer->used ? buffer->bytes->data + buffer->used : buffer->bytes->data,
                      buffer->bytes->len - buffer->used};
}

static CxpBytes take(Buffer *buffer, size_t size)
{
    CxpBytes taken = {unused(buffer).data, size};
    buffer->used += size;
    return taken;
}

/* Room for a chunk after the unused bytes. grow() then says how much of it was filled. */
static uint8_t *make_room(Buffer *buffer)
{
    guint kept = (guint)unused(buffer).size;
    if (buffer->used)
        g_byte_array_remove_range(buffer->bytes, 0, (guint)buffer->used);
    buffer->used = 0;
    return g_byte_array_set_size(buffer->bytes, kept + CHUNK_BYTES)->data + kept;
}

static void grow(Buffer *buffer, size_t filled)
{
    g_byte_array_set_size(buffer->bytes, buffer->bytes->len - CHUNK_BYTES + (guint)filled);
}

uint64_t cxp_stream_position(const CxpStream *self)
{
    return self->fetched - unused(&self->stored).size;
}

uint64_t cxp_stream_damaged_bytes(const CxpStream *self)
{
    return self->damaged_bytes;
}

/* False if the input ends before @size unused bytes are there. */
static bool fetch(CxpStream *self, size_t size)
{
    while (unused(&self->stored).size < size) {
        if (self->has_ended)
            return false;
        uint8_t *room = make_room(&self->stored);
        ssize_t count = TEMP_FAILURE_RETRY(read(self->fd, room, MIN(CHUNK_BYTES, self->size - self->fetched)));
        self->read_errno = count < 0 ? errno : 0;
        grow(&self->stored, MAX(count, 0));
        self->has_ended = count <= 0;
        self->fetched += MAX(count, 0);
    }
    return true;
}

static bool fail_cut(const CxpStream *self, GError **error)
{
    if (self->read_errno)
        return cxp_fail(error, CXXPROBE_ERROR_SYSTEM, "cannot be read to its end (%s)", g_strerror(self->read_errno));
    return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "is cut short after %" PRIu64 " bytes of records", self->fetched);
}

static bool fail_damaged(const CxpStream *self, const char *how, GError **error)
{
    return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "is damaged after %" PRIu64 " bytes of records (%s)",
                    cxp_stream_position(self), how);
}

static bool check_header(const CxpStream *self, const CxpRecord *record, GError **error)
{
    return (record->size >= CXP_RECORD_HEADER_BYTES && record->type != 0 && record->type <= UINT16_MAX) ||
           fail_damaged(self, "no record starts there", error);
}

/* Hardware traces follow their record, and can be of any size. */
static bool skip(CxpStream *self, uint64_t size, GError **error)
{
    while (size) {
        if (!fetch(self, 1))
            return fail_cut(self, error);
        size -= take(&self->stored, MIN(size, unused(&self->stored).size)).size;
    }
    return true;
}

/* Stricter than check_header(), which lets types from the future through. */
static bool is_likely_record(const CxpRecord *record)
{
    if (record->type == CXP_RECORD_FINISHED_ROUND)
        return record->size == CXP_RECORD_HEADER_BYTES;
    return record->type >= PERF_RECORD_MMAP && record->type < PERF_RECORD_MAX &&
           record->size > CXP_RECORD_HEADER_BYTES && record->size % sizeof(uint64_t) == 0;
}

/* Whether a row of records starts here, or a shorter one that ends with the input. */
static bool is_at_records(CxpStream *self)
{
    size_t offset = 0;
    for (unsigned count = 0; count < RECORDS_AFTER_DAMAGE; count++) {
        if (!fetch(self, offset + CXP_RECORD_HEADER_BYTES))
            return offset == unused(&self->stored).size;
        CxpRecord record = cxp_record_parse(unused(&(Buffer){self->stored.bytes, self->stored.used + offset}));
        if (!is_likely_record(&record))
            return false;
        offset += record.size;
    }
    return true;
}

/* A zstd stream cannot be taken up again after a gap. */
static void pass_damage(CxpStream *self)
{
    if (self->zstd || !fetch(self, CXP_RECORD_HEADER_BYTES))
        return;
    CxpRecord record = cxp_record_parse(unused(&self->stored));
    if (check_header(self, &record, NULL))
        return;
    do
        self->damaged_bytes += take(&self->stored, 1).size;
    while (!is_at_records(self));
}

static bool is_compressed(const CxpRecord *record)
{
    return record->type == CXP_RECORD_COMPRESSED || record->type == CXP_RECORD_COMPRESSED2;
}

static bool next_stored(CxpStream *self, CxpBytes *bytes, GError **error)
{
    pass_damage(self);
    if (!fetch(self, CXP_RECORD_HEADER_BYTES)) {
        bool is_whole = !self->is_cut && !self->read_errno && !unused(&self->stored).size &&
                        !unused(&self->inflated).size &&
                        (self->size == CXP_STREAM_UNBOUNDED || self->fetched == self->size);
        return is_whole ? false : fail_cut(self, error);
    }
    CxpRecord record = cxp_record_parse(unused(&self->stored));
    if (!check_header(self, &record, error))
        return false;
    self->is_cut = !fetch(self, record.size);
    /* The start of a compressed record can hold thousands of whole ones. */
    if (self->is_cut && !is_compressed(&record))
        return fail_cut(self, error);
    size_t size = MIN(record.size, unused(&self->stored).size);
    record = cxp_record_parse((CxpBytes){unused(&self->stored).data, size});
    if (record.type == CXP_RECORD_TRACING_DATA) {
        size += cxp_reader_u32(&record.body);
        if (size > MAX_TRACING_DATA_BYTES)
            return fail_damaged(self, "event formats of over 64 MiB", error);
        if (!fetch(self, size))
            return fail_cut(self, error);
    }
    *bytes = take(&self->stored, size);
    return true;
}

static bool inflate_some(CxpStream *self, GError **error)
{
    if (!self->zstd)
        self->zstd = ZSTD_createDStream();
    ZSTD_outBuffer out = {make_room(&self->inflated), CHUNK_BYTES, 0};
    size_t result = ZSTD_decompressStream(self->zstd, &out, &self->packed);
    grow(&self->inflated, out.pos);
    self->zstd_may_hold_more = out.pos == out.size;
    return !ZSTD_isError(result) || fail_damaged(self, ZSTD_getErrorName(result), error);
}

/* True with @bytes empty once the compressed records so far hold no more whole ones. */
static bool next_inflated(CxpStream *self, CxpBytes *bytes, GError **error)
{
    for (;;) {
        CxpRecord record = cxp_record_parse(unused(&self->inflated));
        if (!record.body.failed && !check_header(self, &record, error))
            return false;
        bool is_whole = !record.body.failed && record.size <= unused(&self->inflated).size;
        if (is_whole || (self->packed.pos == self->packed.size && !self->zstd_may_hold_more)) {
            *bytes = take(&self->inflated, is_whole ? record.size : 0);
            return true;
        }
        if (!inflate_some(self, error))
            return false;
    }
}

bool cxp_stream_next(CxpStream *self, CxpBytes *bytes, GError **error)
{
    for (;;) {
        if (!next_inflated(self, bytes, error))
            return false;
        if (bytes->size)
            return true;
        if (!next_stored(self, bytes, error))
            return false;
        CxpRecord record = cxp_record_parse(*bytes);
        if (record.type == CXP_RECORD_AUXTRACE) {
            if (!skip(self, cxp_reader_u64(&record.body), error))
                return false;
        } else if (is_compressed(&record)) {
            uint64_t size = record.type == CXP_RECORD_COMPRESSED2 ? cxp_reader_u64(&record.body) : UINT64_MAX;
            self->packed = (ZSTD_inBuffer){record.body.at, MIN(size, cxp_reader_left(&record.body)), 0};
        } else {
            return true;
        }
    }
}
