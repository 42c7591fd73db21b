#include "base/string_table.h"

#include "base/workers.h"

#define BYTES_PER_JOB (2 << 20)

typedef struct Search {
    CxpBytes table;
    const char *text;
    size_t size;
    GArray **matches; /* by job: the offsets of its first match in each string */
} Search;

/* The offset past the NUL that ends the string at @offset, or else @limit. */
static size_t end_of_string(CxpBytes table, size_t offset, size_t limit)
{
    const uint8_t *nul = memchr(table.data + offset, 0, limit - offset);
    return nul ? (size_t)(nul + 1 - table.data) : limit;
}

static bool search_part(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const Search *self = data;
    GArray *matches = self->matches[index] = g_array_new(false, false, sizeof(size_t));
    size_t from = index * BYTES_PER_JOB, end = MIN(from + BYTES_PER_JOB + self->size - 1, self->table.size);
    for (const uint8_t *match; (match = memmem(self->table.data + from, end - from, self->text, self->size));) {
        size_t offset = (size_t)(match - self->table.data);
        g_array_append_val(matches, offset);
        from = end_of_string(self->table, offset, end);
    }
    return true;
}

GArray *cxp_string_table_search(CxpBytes table, const char *text, size_t size)
{
    size_t jobs = (table.size + BYTES_PER_JOB - 1) / BYTES_PER_JOB, done = 0;
    g_autofree GArray **matches = g_new(GArray *, jobs);
    cxp_workers_run(jobs, search_part, &(Search){table, text, size, matches});
    GArray *ranges = g_array_new(false, false, sizeof(CxpRange));
    for (size_t job = 0; job < jobs; job++) {
        g_autoptr(GArray) offsets = matches[job];
        for (guint i = 0; i < offsets->len; i++) {
            size_t offset = g_array_index(offsets, size_t, i);
            if (offset < done)
                continue;
            const uint8_t *nul = memrchr(table.data + done, 0, offset - done);
            CxpRange range = {nul ? (size_t)(nul + 1 - table.data) : done, end_of_string(table, offset, table.size)};
            g_array_append_val(ranges, range);
            done = range.end;
        }
    }
    return ranges;
}
