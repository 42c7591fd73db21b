/* Events as lines of text: the format of exports (docs/scripting.md), and of the ledger. */
#pragma once
#include "probe/events.h"

typedef enum CxpRecordKind {
    CXP_RECORD_EXPORT,
    CXP_RECORD_LEDGER, /* with the identity of each file, and the path that the kernel lists */
} CxpRecordKind;

/* @events holds CxpEvent. */
GString *cxp_record_write(const GPtrArray *events, CxpRecordKind kind);

/* Takes over @text, which has a NUL after its @length bytes. Checks the form, and no program. Messages begin with
 * "line N: ". */
CxpEvents *cxp_record_read(char *text, size_t length, CxpRecordKind kind, GError **error);
