/* Inflates a zlib or zstd stream piece by piece, and gives back the pages of the input behind it. */
#pragma once
#include "base/reader.h"
#include <elf.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define CXP_HUGE_PAGE_BYTES (2u << 20)

typedef struct CxpInflater CxpInflater;

/* @packed is in a mapped file. @compression is ELFCOMPRESS_ZLIB or ELFCOMPRESS_ZSTD. */
CxpInflater *cxp_inflater_new(CxpBytes packed, uint32_t compression);
/* Another at the same place. Only zlib's can be copied. */
CxpInflater *cxp_inflater_copy(const CxpInflater *self);
void cxp_inflater_free(CxpInflater *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpInflater, cxp_inflater_free)

/* The next @count bytes, fewer than 4 GiB. False if the stream is damaged, or does not end with the last ones. */
bool cxp_inflater_read(CxpInflater *self, uint8_t *out, size_t count, bool is_last);
bool cxp_inflater_skip(CxpInflater *self, size_t count, bool is_last);

/* Drops the whole pages inside the range. Those of a file come back by themselves; others come back as zeros. */
void cxp_drop_pages(const uint8_t *start, const uint8_t *end);
