/* Targets: from what a user calls a program to the files to open */

/* Set @size to sizeof(CxxprobeTargetQuery). Give @name, @pid or both. */
typedef struct CxxprobeTargetQuery {
    size_t size;
    CxxprobeListener listener;
    /* A path, a file in the current folder, a command on PATH, or a library ("ssl", "libstdc++", "libc.so.6"). */
    const char *name;
    /* Alone: its program, then every library that it has mapped. With @name: the mapped file of that name. */
    int pid;
    /* Look @name up in the root folder of this process, as for a container. */
    int namespace_pid;
    /* Without @pid: after the program, the libraries that it will load when it starts. Nothing is run. */
    bool with_libraries;
} CxxprobeTargetQuery;

typedef struct CxxprobeTarget {
    char *path; /* for cxxprobe_program_open(); under /proc where no plain path leads to the file */
    char *root; /* for CxxprobeProgramOptions; NULL if it is our own */
    char *name; /* the path as the process sees it, for messages */
} CxxprobeTarget;

typedef struct CxxprobeTargets {
    CxxprobeTarget *items;
    size_t count; /* at least 1 */
} CxxprobeTargets;

CxxprobeTargets *cxxprobe_targets_find(const CxxprobeTargetQuery *query, CxxprobeError **error);
void cxxprobe_targets_free(CxxprobeTargets *targets);
