/* The lines of a source file that the debug info names. */
#pragma once
#include "program/program.h"

typedef struct CxpSourceText {
    char *path;       /* where it was found */
    GPtrArray *lines; /* without their ends or a byte order mark; line 1 is the first */
    char *bytes;
    gsize size;
    const char *doubt; /* why it may not be what was compiled, in words that follow its name; or NULL */
} CxpSourceText;

typedef struct CxpSourceFile {
    const char *path; /* as in CxpPosition */
    CxpUnit *unit;    /* one that was compiled from it, or NULL */
    const char *dir;  /* -s, or NULL. The file is looked for under it, with more and more of its path left out */
} CxpSourceFile;

/* For a text that the user sees: any doubt is a warning. */
CxpSourceText *cxp_source_text_read(CxpProgram *program, CxpSourceFile file, GError **error);
/* For one that an answer rests on: NULL if it is missing or in doubt. It belongs to @program. */
const CxpSourceText *cxp_source_text_trusted(CxpProgram *program, CxpSourceFile file);
void cxp_source_text_free(CxpSourceText *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpSourceText, cxp_source_text_free)

/* Debug info does not say where a function ends. Its closing brace is indented no deeper than its name. */
uint32_t cxp_source_text_closing_line(const CxpSourceText *text, uint32_t first, uint32_t last_coded);
