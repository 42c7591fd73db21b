/* Listing functions */

/* Set @size to sizeof(CxxprobeFunctionOptions). Zero is the default of every other member. */
typedef struct CxxprobeFunctionOptions {
    size_t size;
    /* Globs joined by !, &, | and parentheses. Each matches the whole name, or as a probe point does.
     * NULL is "!_*" on the whole name, or with @no_demangle everything but reserved names that are not mangled. */
    const char *filter;
    bool no_demangle; /* give and filter names as the symbol table has them */
    bool details;     /* tell overloads apart, and fill in every member of CxxprobeFunction */
    bool no_inlines;  /* only functions that have a symbol, which takes no debug info */
} CxxprobeFunctionOptions;

typedef struct CxxprobeFunction {
    const char *name; /* qualified, without parameters. As a probe point, it finds this function */
    /* The rest is zero without details. */
    const char *signature; /* @name, and the parameters where the language has overloads; also a probe point */
    const char *linkage;   /* the mangled name, or NULL */
    const char *file;      /* where it is declared, or NULL */
    uint32_t line;
    uint32_t sites;   /* copies of its code, out of line and inlined */
    uint32_t inlined; /* how many of those are inlined */
} CxxprobeFunction;

typedef struct CxxprobeFunctionList {
    const CxxprobeFunction *functions; /* sorted by name, then by signature; no two are alike */
    size_t count;
} CxxprobeFunctionList;

/* The functions that have code, also those that exist only inlined. None is no error, but a program with neither
 * symbols nor debug info is. The strings last as long as both the list and @program. @options may be NULL. */
CxxprobeFunctionList *cxxprobe_functions_list(CxxprobeProgram *program, const CxxprobeFunctionOptions *options,
                                              CxxprobeError **error);
void cxxprobe_function_list_free(CxxprobeFunctionList *list);
