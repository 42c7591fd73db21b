/* What a user types to ask for a probe, `[[GROUP:]EVENT=]POINT [ARG...]`, taken apart. Nothing here reads a program. */
#pragma once
#include "name/pattern.h"

typedef enum CxpPointKind {
    CXP_POINT_ENTRY,         /* FUNC[@SRC], and FUNC:0 */
    CXP_POINT_RETURN,        /* FUNC[@SRC]%return */
    CXP_POINT_OFFSET,        /* FUNC[@SRC]+OFFSET, also +0 */
    CXP_POINT_FUNCTION_LINE, /* FUNC[@SRC]:LINE, counted from the declaration */
    CXP_POINT_SOURCE_LINE,   /* SRC:LINE */
    CXP_POINT_LINE_PATTERN,  /* FUNC[@SRC];PATTERN or SRC;PATTERN */
    CXP_POINT_FILE_OFFSET,   /* 0xOFFSET */
    CXP_POINT_MARKER,        /* %[sdt_PROVIDER:]NAME or sdt_PROVIDER:NAME */
} CxpPointKind;

/* What was not typed is NULL or 0. Quotes and escapes are gone from all but @text, @point and @arguments. */
typedef struct CxpSpec {
    char *text;          /* the whole spec, without the space around it */
    char *point;         /* POINT as typed */
    char *group, *event; /* C identifiers, of any length */

    CxpPointKind kind;
    CxpPattern *function;
    char *source;       /* the end of a source file's path */
    uint32_t line;      /* above 0 */
    uint64_t offset;    /* from the function's entry, or in the file */
    char *line_pattern; /* a glob for cxp_glob_matches(), with its escapes */
    char *provider;     /* a glob, without "sdt_"; NULL for any */
    char *marker;       /* a glob */
    char *marker_file;  /* the PATH or BUILDID after a marker's @ */

    char **arguments; /* each word as typed; never NULL, and ends in NULL */
    size_t argument_count;
} CxpSpec;

/* SYNTAX if @text is no spec. */
CxpSpec *cxp_spec_parse(const char *text, GError **error);
void cxp_spec_free(CxpSpec *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpSpec, cxp_spec_free)

#define CXP_LAST_LINE UINT32_MAX

/* What -L takes: `FUNC[@SRC][:N[+COUNT|-M]]` or `SRC[:N[+COUNT|-M]]`. */
typedef struct CxpLineRange {
    CxpPattern *function; /* NULL for lines of a file */
    char *source;         /* may be NULL beside a function */
    /* Both are shown. With a function they count from its declaration, which is 0. Untyped, they are 0 and
     * CXP_LAST_LINE. */
    uint32_t first, last;
} CxpLineRange;

CxpLineRange *cxp_line_range_parse(const char *text, GError **error);
void cxp_line_range_free(CxpLineRange *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpLineRange, cxp_line_range_free)
