/* The format of an index file: a table of blocks, each with a checksum. The blocks are used where they are mapped, so
 * the file is in this machine's byte order, and only the code that wrote it reads it. */
#pragma once
#include "cache/folder.h"
#include "scan/index.h"

/* For the debug file and for its supplement: each CxpDebugSection, then .debug_types and .debug_frame. */
#define CXP_SECTIONS_PER_FILE (CXP_DEBUG_SECTION_COUNT + 2)
#define CXP_COPIED_SECTIONS ((size_t)2 * CXP_SECTIONS_PER_FILE)

typedef enum CxpBlockKind {
    CXP_BLOCK_PATH,       /* of the debug file */
    CXP_BLOCK_COMPANIONS, /* see cache/companions.h */
    CXP_BLOCK_MEMO,       /* an entry has either this, or all that follow */
    CXP_BLOCK_UNITS,
    CXP_BLOCK_FUNCTIONS,
    CXP_BLOCK_BODIES,
    CXP_BLOCK_STARTS,
    CXP_BLOCK_KEYS,
    CXP_BLOCK_FIRST_SECTION, /* inflated copies; empty for a section that is not compressed */
    CXP_BLOCK_COUNT = CXP_BLOCK_FIRST_SECTION + CXP_COPIED_SECTIONS,
} CxpBlockKind;

typedef struct CxpBlock {
    uint64_t offset, size, checksum;
} CxpBlock;

typedef struct CxpEntryHeader {
    char magic[16];
    char name[CXP_CACHE_NAME_LENGTH]; /* the file's own, which stands for all that the index depends on */
    CxpBlock blocks[CXP_BLOCK_COUNT];
} CxpEntryHeader;

/* Reading. These take the whole of a mapped file. */

/* NULL unless it is called @name, and its blocks lie inside it. The rest may be called only then. */
const CxpEntryHeader *cxp_entry_header(CxpBytes file, const char *name);
CxpBytes cxp_entry_block(CxpBytes file, CxpBlockKind kind);
/* Both read all that they check. A memo has no index, which is sound. */
bool cxp_entry_has_right_checksums(CxpBytes file);
bool cxp_entry_has_sound_index(CxpBytes file);
/* Points into @file. NULL if its table of units is damaged; the rest is taken on trust. */
CxpIndex *cxp_entry_index(CxpBytes file);

/* Writing. Threads may each append to a block of their own. */

typedef struct CxpEntryWriter {
    int fd;
    const char *folder; /* for messages */
    uint64_t end, limit;
    CxpEntryHeader header;
} CxpEntryWriter;

/* The file may not grow past @limit. */
CxpEntryWriter cxp_entry_writer(int fd, const char *folder, const char *name, uint64_t limit);
void cxp_entry_reserve(CxpEntryWriter *self, CxpBlockKind kind, uint64_t size);
bool cxp_entry_append(CxpEntryWriter *self, CxpBlockKind kind, CxpBytes bytes, GError **error);
/* Reserves and appends. */
bool cxp_entry_write_block(CxpEntryWriter *self, CxpBlockKind kind, CxpBytes bytes, GError **error);
/* @index must have its lookup. */
bool cxp_entry_write_index(CxpEntryWriter *self, const CxpIndex *index, GError **error);
/* Comes last: without its header, a file is no entry. */
bool cxp_entry_write_header(const CxpEntryWriter *self, GError **error);
