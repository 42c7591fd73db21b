/* Stacks */

typedef enum CxxprobeCodeKind {
    CXXPROBE_CODE_USER,
    CXXPROBE_CODE_INLINED, /* user code that the debug info says was inlined into the next frame */
    CXXPROBE_CODE_JIT,
    CXXPROBE_CODE_KERNEL,
    CXXPROBE_CODE_NONE, /* in a call graph, what is not code: its root, or the name of a thread */
} CxxprobeCodeKind;

/* One function on a stack. It lives as long as the recording or the trace that it came from. */
typedef struct CxxprobeStackFrame {
    CxxprobeCodeKind kind;
    const char *function;    /* demangled; NULL if unknown */
    const void *identity;    /* equal for all frames of one function, and for all inlined copies of one */
    const char *module;      /* a path, or a name such as "[kernel.kallsyms]"; NULL if nothing was mapped there */
    const char *module_name; /* the same, short */
    const char *file;        /* NULL if unknown */
    uint32_t line;
    uint64_t address;       /* a file offset; a run-time address for kernel and JIT code, and without a module */
    uint64_t symbol_offset; /* from the start of the real function that holds it */
} CxxprobeStackFrame;

typedef struct CxxprobeStack {
    const CxxprobeStackFrame *const *frames; /* innermost first, with the inlined ones */
    size_t count;
    bool is_cut; /* it is known to go on beyond its last frame */
} CxxprobeStack;

/* Call graphs: stacks merged into a tree */

typedef struct CxxprobeCallGraph CxxprobeCallGraph;

typedef struct CxxprobeCount {
    uint64_t samples;
    uint64_t period; /* the sum of the samples' weights */
} CxxprobeCount;

typedef struct CxxprobeCallNode {
    const char *name;
    CxxprobeCodeKind kind;
    CxxprobeCount total; /* of the stacks that pass through it or end in it */
    CxxprobeCount self;  /* of those that end in it */
    struct CxxprobeCallNode *parent;
    struct CxxprobeCallNode *child, *next; /* its first child and its next sibling, the heaviest first */
} CxxprobeCallNode;

CxxprobeCallGraph *cxxprobe_call_graph_new(void);
void cxxprobe_call_graph_free(CxxprobeCallGraph *graph);
/* Counts one sample, from its outermost frame down, below @thread unless that is NULL. Keeps no pointer. */
void cxxprobe_call_graph_add(CxxprobeCallGraph *graph, const char *thread, const CxxprobeStack *stack);
/* The node above all stacks. The tree belongs to @graph, and is in order until the next stack is added. */
const CxxprobeCallNode *cxxprobe_call_graph_root(CxxprobeCallGraph *graph);

/* Recordings: what perf record wrote */

typedef struct CxxprobeRecording CxxprobeRecording;

/* Set @size to sizeof(CxxprobeRecordingOptions). Zero is the default of every other member. */
typedef struct CxxprobeRecordingOptions {
    size_t size;
    CxxprobeListener listener;
    const char *symfs;     /* look for programs and their debug files under this folder first */
    const char *kallsyms;  /* name kernel code from this copy of /proc/kallsyms */
    unsigned max_depth;    /* the most real frames in a stack; 127 by default */
    bool with_parameters;  /* name functions with their parameter lists */
    bool no_inlines;       /* give only real functions */
    bool no_lines;         /* the caller will not look at files and lines */
    bool no_cache;         /* neither read nor write the index cache */
    bool trusts_any_owner; /* also read a recording or a JIT map that is neither the user's nor root's */
} CxxprobeRecordingOptions;

typedef struct CxxprobeRecordedEvent {
    const char *name;
    bool is_tracepoint; /* a probe, or one of the kernel's tracepoints */
    bool has_time, has_cpu, has_chain, has_data_address;
} CxxprobeRecordedEvent;

/* Strings are NULL if unknown. */
typedef struct CxxprobeRecordingInfo {
    const char *host, *release, *arch, *perf_version, *command_line;
    int64_t ended; /* seconds since 1970; 0 for a pipe */
    const CxxprobeRecordedEvent *const *events;
    size_t event_count;
    uint64_t lost_samples; /* so far */
} CxxprobeRecordingInfo;

typedef struct CxxprobeSample {
    const CxxprobeRecordedEvent *event;
    const char *thread; /* its name. Equal names are one pointer, which lasts as long as the recording */
    int32_t pid, tid;
    uint32_t cpu;
    uint64_t time; /* nanoseconds */
    uint64_t period;
    uint64_t ip, data_address; /* run-time addresses */
    const char *fields;        /* of a tracepoint, as perf prints them; else NULL */
    CxxprobeStack stack;       /* never empty: without a call chain, it has the frames at @ip */
} CxxprobeSample;

/* Opens a file, a FIFO, or the folder that perf record --threads writes. @options may be NULL. */
CxxprobeRecording *cxxprobe_recording_open(const char *path, const CxxprobeRecordingOptions *options,
                                           CxxprobeError **error);
/* The same for an open file or pipe, which stays the caller's. @name is for messages. */
CxxprobeRecording *cxxprobe_recording_open_fd(int fd, const char *name, const CxxprobeRecordingOptions *options,
                                              CxxprobeError **error);
void cxxprobe_recording_free(CxxprobeRecording *recording);
/* It belongs to the recording. */
const CxxprobeRecordingInfo *cxxprobe_recording_info(CxxprobeRecording *recording);
/* The next sample in time order, which lasts until the next call; NULL at the end. A recording that is cut or damaged
 * gives what can be read, and the listener is warned. */
const CxxprobeSample *cxxprobe_recording_next(CxxprobeRecording *recording);

/* Reports: samples added up by what they have in common */

typedef struct CxxprobeReport CxxprobeReport;

typedef enum CxxprobeReportKey {
    CXXPROBE_KEY_COMMAND,
    CXXPROBE_KEY_THREAD,
    CXXPROBE_KEY_CPU,
    CXXPROBE_KEY_MODULE,
    CXXPROBE_KEY_FUNCTION,
    CXXPROBE_KEY_SOURCE_LINE,
    CXXPROBE_KEY_SOURCE_FILE,
    CXXPROBE_KEY_COUNT,
} CxxprobeReportKey;

/* Set @size to sizeof(CxxprobeReportOptions). Zero is the default of every other member. */
typedef struct CxxprobeReportOptions {
    size_t size;
    bool keys[CXXPROBE_KEY_COUNT]; /* what tells rows apart */
    bool with_children;            /* a sample also counts for its callers */
    bool callees_first;            /* graphs run from callee to caller */
    bool branches_by_line;         /* graphs tell the lines of a function apart */
    bool full_paths;               /* of source files */
} CxxprobeReportOptions;

typedef struct CxxprobeReportRow {
    const char *cells[CXXPROBE_KEY_COUNT]; /* as perf report prints them; NULL for keys that were not asked for */
    CxxprobeCount self;
    CxxprobeCount total; /* with its children, and each sample once however often its stack has the row */
} CxxprobeReportRow;

typedef struct CxxprobeReportTable {
    CxxprobeCount total;
    const CxxprobeReportRow *const *rows; /* the heaviest first */
    size_t row_count;
} CxxprobeReportTable;

/* Its memory grows with the distinct stacks. Free it before the recording that its samples come from. */
CxxprobeReport *cxxprobe_report_new(const CxxprobeReportOptions *options);
void cxxprobe_report_free(CxxprobeReport *report);
void cxxprobe_report_add(CxxprobeReport *report, const CxxprobeSample *sample);
/* The table of one event. It lasts until the next table is asked for. */
const CxxprobeReportTable *cxxprobe_report_table(CxxprobeReport *report, const CxxprobeRecordedEvent *event);
/* A row's stacks: the whole stack of each of its own samples, and for those of its children the part from the row on.
 * A branch that weighs less than @least_period ends at its first node. The caller frees it. */
CxxprobeCallGraph *cxxprobe_report_graph(const CxxprobeReport *report, const CxxprobeReportRow *row,
                                         uint64_t least_period);
