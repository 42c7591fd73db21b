/* The lines of a source file that the debug info names. */
#pragma once
#include "program/program.h"

#define CXP_MAX_SOURCE_BYTES (64 << 20)

typedef struct CxpSourceText {
    char *path;       /* where it was found */
    GPtrArray *lines; /* without their ends or a byte order mark; line 1 is the first */
    char *bytes;
    bool may_have_changed; /* it was found without -s, and is newer than the program */
} CxpSourceText;

/* Looks under @source_dir if that is not NULL, dropping leading parts of @recorded_path until a file is found. */
CxpSourceText *cxp_source_text_read(CxpProgram *program, const char *recorded_path, const char *source_dir,
                                    GError **error);
/* The same, without a warning if it may have changed. */
CxpSourceText *cxp_source_text_load(CxpProgram *program, const char *recorded_path, const char *source_dir,
                                    GError **error);
void cxp_source_text_free(CxpSourceText *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpSourceText, cxp_source_text_free)

/* Debug info does not say where a function ends. Its closing brace is indented no deeper than its name. */
uint32_t cxp_source_text_closing_line(const CxpSourceText *text, uint32_t first, uint32_t last_coded);
