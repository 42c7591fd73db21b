/* The bytes of one section. A compressed one is inflated only where someone has asked. Threads may share a section. */
#pragma once
#include "base/mapped.h"
#include "elf/inflation.h"
#include <gelf.h>

/* No inflated section may be larger, and no large one may shrink by more than the ratio. Real DWARF reaches 10. */
#define CXP_MAX_SECTION_BYTES (UINT64_C(64) << 30)
#define CXP_ANY_RATIO_BYTES (UINT64_C(128) << 20)
#define CXP_MAX_RATIO 100
#define CXP_MAX_STRING_BYTES (16u << 20)

typedef struct CxpSection CxpSection;

/* @stored is what @file holds. @name and @file are borrowed. */
CxpSection *cxp_section_new(Elf *elf, Elf_Scn *header, const char *name, const CxpMapped *file, CxpBytes stored,
                            GError **error);
void cxp_section_free(CxpSection *self);

const char *cxp_section_name(const CxpSection *self);
Elf_Scn *cxp_section_header(const CxpSection *self);
bool cxp_section_is_compressed(const CxpSection *self);
/* Whether its bytes are pages of a file, its own or a copy, which cost nothing to give back. */
bool cxp_section_is_mapped(const CxpSection *self);
/* NULL if it is mapped. */
CxpInflation *cxp_section_inflation(const CxpSection *self);
/* As cxp_inflation_retain(). */
void cxp_section_retain(CxpSection *self, CxpRetention retention);

/* All of its bytes. A NULL section has none, and is no error. */
bool cxp_section_read(CxpSection *self, CxpBytes *bytes, GError **error);
/* The same for a table of strings, in which every offset then starts a whole string within the limit. */
bool cxp_section_read_strings(CxpSection *self, CxpBytes *bytes, GError **error);

/* Where its bytes will be. Read only what cxp_section_fill() has made ready. */
CxpBytes cxp_section_bytes(const CxpSection *self);
bool cxp_section_fill(CxpSection *self, uint64_t start, uint64_t end, GError **error);
bool cxp_section_is_ready(const CxpSection *self);

/* Gives back the memory of a part that has been read. Pages of a file come back by themselves, but inflated ones leave
 * a hole, which needs another fill. True if there is one now. */
bool cxp_section_release(CxpSection *self, uint64_t start, uint64_t end);

typedef bool (*CxpSectionSink)(void *data, CxpBytes piece, GError **error);

/* Hands a compressed section's bytes to @sink in order, without keeping them. */
bool cxp_section_stream(const CxpSection *self, CxpSectionSink sink, void *data, GError **error);
/* Takes the inflated bytes from @fd at the page-aligned @offset, in place of inflating. */
bool cxp_section_map_copy(CxpSection *self, int fd, uint64_t offset);
