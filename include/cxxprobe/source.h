/* Source lines, and which of them can be probed */

typedef struct CxxprobeSourceLine {
    const char *text; /* without its end; it may hold any bytes */
    uint32_t number;  /* in the file, from 1 */
    bool has_code;    /* it can be a probe point */
} CxxprobeSourceLine;

/* Consecutive lines of one function, or of one file. */
typedef struct CxxprobeExcerpt {
    const char *function;   /* as it was typed, or the name that a glob matched; NULL for a file's lines */
    const char *signature;  /* of one of its copies; NULL likewise */
    const char *file;       /* as the debug info names it */
    const char *found_at;   /* where it was read */
    uint32_t function_line; /* the line that FUNC:0 means; 0 for a file's lines */
    const CxxprobeSourceLine *lines;
    size_t line_count; /* above 0 */
} CxxprobeExcerpt;

typedef struct CxxprobeExcerptList {
    const CxxprobeExcerpt *excerpts; /* by file and line */
    size_t count;                    /* above 0 */
} CxxprobeExcerptList;

/* Set @size to sizeof(CxxprobeSourceOptions). Zero is the default of every other member. */
typedef struct CxxprobeSourceOptions {
    size_t size;
    const char *source_dir; /* look for sources here, dropping leading parts of their paths until one is found */
} CxxprobeSourceOptions;

/* @range is FUNC[@SRC][:N[+COUNT|-M]] or SRC[:N[+COUNT|-M]]. Each function or file that it names gives one excerpt.
 * The list does not depend on @program. @options may be NULL. */
CxxprobeExcerptList *cxxprobe_source_list(CxxprobeProgram *program, const char *range,
                                          const CxxprobeSourceOptions *options, CxxprobeError **error);
void cxxprobe_excerpt_list_free(CxxprobeExcerptList *list);
