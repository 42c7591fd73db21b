/* Split DWARF: from a skeleton to the unit that has its DIEs, in a .dwo file or the program's .dwp. */
#pragma once
#include "elf/binary.h"
#include "scan/unit.h"

typedef struct CxpSplits CxpSplits;

CxpSplits *cxp_splits_new(CxpBinary *binary);
void cxp_splits_free(CxpSplits *self);

/* The unit that has the DIEs of @unit, which is itself unless it is a skeleton. ABSENT if its file is missing, cannot
 * be opened or is from another build. Threads may each do a unit at once. */
CxpUnit *cxp_splits_full_unit(CxpSplits *self, CxpUnit *unit, GError **error);
/* The type unit that the split unit @from means by @signature, or NULL. For one thread at a time. */
CxpUnit *cxp_splits_find_type(CxpSplits *self, const CxpUnit *from, uint64_t signature);
/* Like cxp_mapped_check(), for every file that has been opened. Not while threads are at work. */
bool cxp_splits_check_whole(const CxpSplits *self, GError **error);
/* What an answer depends on: for every path that was looked for so far, its cxp_file_stamp(), or "" for none. */
GHashTable *cxp_splits_paths(const CxpSplits *self);
