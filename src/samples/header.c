#include "samples/header.h"

#include "base/error.h"
#include "samples/stream.h"
#include "samples/tracepoint.h"
#include <errno.h>
#include <unistd.h>

#define PIPE_HEADER_BYTES 16
#define FILE_HEADER_BYTES 104
#define MAX_SECTION_BYTES (256 << 20)

/* In a build id record: byte 20 of the id is its length. */
#define MISC_BUILD_ID_SIZE (1 << 15)
#define UPDATE_OF_NAME 2

enum Feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_SAMPLE_TIMES = 21,
    FEATURE_FOLDER = 24,
};

typedef struct Section {
    uint64_t offset, size;
} Section;

typedef struct File {
    int fd;
    uint64_t size;
} File;

void cxp_header_init(CxpHeader *self, CxpOrigin *origin)
{
    *self = (CxpHeader){
        .origin = origin,
        .events = cxp_recorded_events_new(),
        .tracepoints = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)cxp_tracepoint_free),
        .data_size = CXP_STREAM_UNBOUNDED,
    };
}

void cxp_header_clear(CxpHeader *self)
{
    cxp_recorded_events_free(self->events);
    g_hash_table_unref(self->tracepoints);
    g_free(self->arch);
    g_free(self->perf_version);
    g_free(self->command_line);
}

/* A length, and that many bytes of text and NULs. */
static const char *read_text(CxpReader *reader)
{
    size_t size = cxp_reader_u32(reader);
    const char *text = (const char *)cxp_reader_take(reader, size);
    return text && memchr(text, 0, size) ? text : "";
}

static void read_text_once(CxpReader *reader, char **text)
{
    if (!*text)
        *text = g_strdup(read_text(reader));
}

static void read_command_line(CxpHeader *self, CxpReader *reader)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (uint32_t count = cxp_reader_u32(reader); count > 0 && !reader->failed; count--)
        g_string_append_printf(line, "%s ", read_text(reader));
    if (!self->command_line)
        self->command_line = g_strdup(line->str);
}

static bool read_build_id(CxpHeader *self, CxpRecord *record)
{
    cxp_reader_u32(&record->body); /* a pid */
    const uint8_t *id = cxp_reader_take(&record->body, 24);
    const char *path = cxp_reader_string(&record->body);
    if (record->body.failed)
        return false;
    size_t size =
        record->misc & MISC_BUILD_ID_SIZE ? MIN(id[CXP_BUILD_ID_BYTES], CXP_BUILD_ID_BYTES) : CXP_BUILD_ID_BYTES;
    bool is_guest = cxp_record_mode(record) == PERF_RECORD_MISC_GUEST_KERNEL ||
                    cxp_record_mode(record) == PERF_RECORD_MISC_GUEST_USER;
    if (size && !is_guest)
        g_hash_table_insert(self->origin->build_ids, g_strdup(path), cxp_build_id_text((CxpBytes){id, size}));
    return true;
}

static void read_build_ids(CxpHeader *self, CxpReader *reader)
{
    while (cxp_reader_left(reader)) {
        size_t size = cxp_record_parse((CxpBytes){reader->at, cxp_reader_left(reader)}).size;
        const uint8_t *bytes = cxp_reader_take(reader, size);
        CxpRecord record = cxp_record_parse((CxpBytes){bytes, bytes ? size : 0});
        if (!read_build_id(self, &record))
            cxp_reader_fail(reader);
    }
}

static void read_event_names(CxpHeader *self, CxpReader *reader)
{
    const GPtrArray *events = cxp_recorded_events_all(self->events);
    uint32_t count = cxp_reader_u32(reader), attr_size = cxp_reader_u32(reader);
    for (uint32_t i = 0; i < MIN(count, events->len); i++) {
        cxp_reader_take(reader, attr_size);
        uint64_t id_count = cxp_reader_u32(reader);
        const char *name = read_text(reader);
        cxp_reader_take(reader, id_count * sizeof(uint64_t));
        if (*name)
            cxp_recorded_events_rename(self->events, events->pdata[i], name);
    }
}

static void read_feature(CxpHeader *self, uint64_t feature, CxpReader reader)
{
    switch (feature) {
    case FEATURE_TRACING_DATA:
        self->is_damaged |= !cxp_tracepoints_read(reader, self->tracepoints);
        break;
    case FEATURE_BUILD_IDS:
        read_build_ids(self, &reader);
        break;
    case FEATURE_HOST:
        read_text_once(&reader, &self->origin->host);
        break;
    case FEATURE_RELEASE:
        read_text_once(&reader, &self->origin->release);
        break;
    case FEATURE_VERSION:
        read_text_once(&reader, &self->perf_version);
        break;
    case FEATURE_ARCH:
        read_text_once(&reader, &self->arch);
        break;
    case FEATURE_COMMAND_LINE:
        read_command_line(self, &reader);
        break;
    case FEATURE_EVENT_NAMES:
        read_event_names(self, &reader);
        break;
    case FEATURE_SAMPLE_TIMES:
        cxp_reader_u64(&reader); /* the first */
        self->origin->last_sample_time = cxp_reader_u64(&reader);
        break;
    default:
        break;
    }
    self->is_damaged |= reader.failed;
}

static void apply_update(CxpHeader *self, CxpReader *body)
{
    uint64_t what = cxp_reader_u64(body);
    CxpRecordedEvent *event = cxp_recorded_events_by_id(self->events, cxp_reader_u64(body));
    const char *name = what == UPDATE_OF_NAME ? cxp_reader_string(body) : "";
    if (event && *name)
        cxp_recorded_events_rename(self->events, event, name);
}

static void apply_attr(CxpHeader *self, CxpReader *body)
{
    CxpRecordedEvent *event = cxp_recorded_events_add(self->events, body);
    if (event)
        cxp_recorded_events_add_ids(self->events, event, *body);
    else
        self->is_damaged = true;
}

void cxp_header_apply(CxpHeader *self, CxpRecord *record)
{
    CxpReader *body = &record->body;
    if (record->type == CXP_RECORD_ATTR) {
        apply_attr(self, body);
    } else if (record->type == CXP_RECORD_EVENT_UPDATE) {
        apply_update(self, body);
    } else if (record->type == CXP_RECORD_BUILD_ID) {
        self->is_damaged |= !read_build_id(self, record);
    } else if (record->type == CXP_RECORD_TRACING_DATA) {
        cxp_reader_take(body, record->size - CXP_RECORD_HEADER_BYTES);
        read_feature(self, FEATURE_TRACING_DATA, *body);
    } else if (record->type == CXP_RECORD_FEATURE) {
        uint64_t feature = cxp_reader_u64(body);
        read_feature(self, feature, *body);
    }
}

static Section read_section(CxpReader *reader)
{
    uint64_t offset = cxp_reader_u64(reader);
    return (Section){offset, cxp_reader_u64(reader)};
}

/* The result owns what @reader reads. That has failed if the file does not hold @section. */
static uint8_t *load(const File *file, Section section, CxpReader *reader)
{
    bool fits = section.offset <= file->size && section.size <= MIN(file->size - section.offset, MAX_SECTION_BYTES);
    uint8_t *data = fits ? g_malloc(section.size) : NULL;
    *reader = cxp_reader_at((CxpBytes){data, fits ? section.size : 0}, 0);
    if (!fits || pread(file->fd, data, section.size, (off_t)section.offset) != (ssize_t)section.size)
        cxp_reader_fail(reader);
    return data;
}

static bool read_events(CxpHeader *self, const File *file, Section section, uint64_t entry_size)
{
    CxpReader entries;
    G_GNUC_UNUSED g_autofree uint8_t *owner = load(file, section, &entries);
    /* Each id is stored once, so that together they cannot be larger than the file. */
    uint64_t room_for_ids = file->size;
    do {
        CxpReader entry = cxp_reader_slice(&entries, entry_size);
        CxpRecordedEvent *event = cxp_recorded_events_add(self->events, &entry);
        Section ids_section = read_section(&entry);
        if (!event || entry.failed || ids_section.size > room_for_ids)
            return false;
        room_for_ids -= ids_section.size;
        CxpReader ids;
        G_GNUC_UNUSED g_autofree uint8_t *ids_owner = load(file, ids_section, &ids);
        cxp_recorded_events_add_ids(self->events, event, ids);
    } while (cxp_reader_left(&entries));
    return true;
}

/* A table after the records has a section for each feature whose bit is set. All that are used here are among the
 * first 32. */
static void read_features(CxpHeader *self, const File *file, uint64_t table_offset, uint32_t bits)
{
    CxpReader table;
    G_GNUC_UNUSED g_autofree uint8_t *owner =
        load(file, (Section){table_offset, __builtin_popcount(bits) * sizeof(Section)}, &table);
    for (unsigned feature = 0; feature <= FEATURE_SAMPLE_TIMES; feature++) {
        if (!(bits >> feature & 1))
            continue;
        CxpReader reader;
        G_GNUC_UNUSED g_autofree uint8_t *feature_owner = load(file, read_section(&table), &reader);
        if (table.failed || reader.failed)
            self->is_damaged = true;
        else
            read_feature(self, feature, reader);
    }
}

static bool read_file_header(CxpHeader *self, int fd, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                        "was recorded to a file, and cannot be read from a pipe. Name the file with -i, or record "
                        "with -o -.");
    File file = {fd, (uint64_t)status.st_size};
    CxpReader reader;
    G_GNUC_UNUSED g_autofree uint8_t *owner =
        load(&file, (Section){PIPE_HEADER_BYTES, FILE_HEADER_BYTES - PIPE_HEADER_BYTES}, &reader);
    uint64_t entry_size = cxp_reader_u64(&reader);
    Section events = read_section(&reader), data = read_section(&reader);
    read_section(&reader);
    uint32_t features = cxp_reader_u32(&reader);
    if (reader.failed || !read_events(self, &file, events, entry_size) || lseek(fd, (off_t)data.offset, SEEK_SET) < 0)
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "is cut short or damaged in its header. Record it again.");
    self->has_more_files = features >> FEATURE_FOLDER & 1;
    self->is_unfinished = data.size == 0;
    if (!self->is_unfinished) {
        self->data_size = data.size;
        read_features(self, &file, data.offset + data.size, features);
    }
    return true;
}

bool cxp_header_read(CxpHeader *self, int fd, GError **error)
{
    uint8_t start[PIPE_HEADER_BYTES];
    size_t size = 0;
    for (ssize_t count = 1; count > 0 && size < sizeof start; size += count)
        if ((count = TEMP_FAILURE_RETRY(read(fd, start + size, sizeof start - size))) < 0)
            return cxp_fail_errno(error, "cannot be read");
    if (size == 0)
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "is empty. Make a recording with perf record.");
    if (size == sizeof start && memcmp(start, "2ELIFREP", 8) == 0)
        return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED, "is from a big-endian machine, which is not supported.");
    if (size < sizeof start || memcmp(start, "PERFILE2", 8) != 0)
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED, "is not a perf.data file. Make one with perf record.");
    CxpReader reader = cxp_reader_at((CxpBytes){start, size}, 8);
    return cxp_reader_u64(&reader) == PIPE_HEADER_BYTES || read_file_header(self, fd, error);
}
