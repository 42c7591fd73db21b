/* The one bounds-checked reader of little-endian bytes.
 *
 * A read past the end yields zero, moves to the end and sets @failed for good. So a parser reads a whole record, and
 * must test @failed before it believes any of it. Everything is inline: the DWARF scan reads gigabytes through it. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct CxpBytes {
    const uint8_t *data;
    size_t size;
} CxpBytes;

typedef struct CxpReader {
    const uint8_t *at, *end;
    bool failed;
} CxpReader;

static inline size_t cxp_reader_left(const CxpReader *self)
{
    return (size_t)(self->end - self->at);
}

static inline void cxp_reader_fail(CxpReader *self)
{
    self->at = self->end;
    self->failed = true;
}

/* Returns the bytes passed over, or NULL. */
static inline const uint8_t *cxp_reader_take(CxpReader *self, uint64_t count)
{
    if (G_UNLIKELY(count > cxp_reader_left(self))) {
        cxp_reader_fail(self);
        return NULL;
    }
    self->at += count;
    return self->at - count;
}

/* A reader of @bytes from @offset on. It has failed already if @offset is outside them. */
static inline CxpReader cxp_reader_at(CxpBytes bytes, uint64_t offset)
{
    const uint8_t *start = bytes.data ? bytes.data : (const uint8_t *)"";
    CxpReader self = {start, start + bytes.size, false};
    cxp_reader_take(&self, offset);
    return self;
}

/* Passes over @count bytes, and returns a reader of just those. */
static inline CxpReader cxp_reader_slice(CxpReader *self, uint64_t count)
{
    const uint8_t *start = cxp_reader_take(self, count);
    return (CxpReader){start ? start : self->end, self->at, self->failed};
}

/* An unsigned number of @size bytes, at most 8. */
static inline uint64_t cxp_reader_uint(CxpReader *self, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = cxp_reader_take(self, size <= sizeof value ? size : UINT64_MAX);
    if (bytes)
        memcpy(&value, bytes, size);
    return GUINT64_FROM_LE(value);
}

static inline uint8_t cxp_reader_u8(CxpReader *self)
{
    return (uint8_t)cxp_reader_uint(self, 1);
}

static inline uint16_t cxp_reader_u16(CxpReader *self)
{
    return (uint16_t)cxp_reader_uint(self, 2);
}

static inline uint32_t cxp_reader_u32(CxpReader *self)
{
    return (uint32_t)cxp_reader_uint(self, 4);
}

static inline uint64_t cxp_reader_u64(CxpReader *self)
{
    return cxp_reader_uint(self, 8);
}

/* Entry @index of a table of such numbers, which starts at @base. If there is none, @user fails. */
static inline uint64_t cxp_reader_look_up(CxpReader *user, CxpBytes bytes, uint64_t base, uint64_t index, size_t size)
{
    CxpReader table = cxp_reader_at(bytes, base);
    cxp_reader_take(&table, MIN(index, bytes.size) * size);
    uint64_t value = cxp_reader_uint(&table, size);
    if (table.failed)
        cxp_reader_fail(user);
    return value;
}

/* LEB128. Bits past the 64th are dropped: assemblers pad these numbers. */
static inline uint64_t cxp_reader_leb(CxpReader *self, bool is_signed)
{
    uint64_t value = 0;
    for (size_t shift = 0; G_LIKELY(self->at < self->end);) {
        uint8_t byte = *self->at++;
        if (shift < 64)
            value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
        if (G_LIKELY(byte < 0x80))
            return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
    }
    cxp_reader_fail(self);
    return 0;
}

static inline uint64_t cxp_reader_uleb(CxpReader *self)
{
    return cxp_reader_leb(self, false);
}

static inline int64_t cxp_reader_sleb(CxpReader *self)
{
    return (int64_t)cxp_reader_leb(self, true);
}

/* A string that ends in NUL; "" on failure. */
static inline const char *cxp_reader_string(CxpReader *self)
{
    const uint8_t *nul = memchr(self->at, 0, cxp_reader_left(self));
    if (G_UNLIKELY(!nul)) {
        cxp_reader_fail(self);
        return "";
    }
    const char *text = (const char *)self->at;
    self->at = nul + 1;
    return text;
}
