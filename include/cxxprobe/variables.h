/* Listing variables */

/* Set @size to sizeof(CxxprobeVariableOptions). Zero is the default of every other member. */
typedef struct CxxprobeVariableOptions {
    size_t size;
    const char *filter;     /* globs on the name, joined by !, &, | and parentheses; NULL for all */
    const char *source_dir; /* where a point with ;PATTERN looks for sources, or NULL */
    bool externs;           /* also the globals of the site's source file */
    bool ranges;            /* also what cannot be fetched at the site, and where each variable has a location */
    bool no_inlines;
} CxxprobeVariableOptions;

/* Bytes from the entry of the site's host. They are negative in a cold part that lies below it. */
typedef struct CxxprobeVariableRange {
    int64_t start, end;
} CxxprobeVariableRange;

typedef enum CxxprobeVariableKind {
    CXXPROBE_VARIABLE_PARAMETER,
    CXXPROBE_VARIABLE_LOCAL,
    CXXPROBE_VARIABLE_GLOBAL,
} CxxprobeVariableKind;

typedef struct CxxprobeVariable {
    const char *name; /* as an argument of a probe */
    const char *type; /* as C++ spells it */
    CxxprobeVariableKind kind;
    const char *absence; /* why a probe cannot fetch it at this site, or NULL. Only set with ranges */
    const CxxprobeVariableRange *ranges;
    size_t range_count;
} CxxprobeVariable;

typedef struct CxxprobeVariableSite {
    const char *function; /* the signature of the function whose variables these are */
    const char *host;     /* the qualified name of the out-of-line function that holds the site */
    int64_t host_offset;
    uint64_t address;
    const CxxprobeVariable *variables; /* parameters in their order, then locals, then globals */
    size_t variable_count;
} CxxprobeVariableSite;

typedef struct CxxprobeVariableList {
    const CxxprobeVariableSite *sites; /* in address order */
    size_t count;
} CxxprobeVariableList;

/* The variables that a probe at @point can record: whole, or by a member. @options may be NULL. */
CxxprobeVariableList *cxxprobe_variables_list(CxxprobeProgram *program, const char *point,
                                              const CxxprobeVariableOptions *options, CxxprobeError **error);
void cxxprobe_variable_list_free(CxxprobeVariableList *list);
