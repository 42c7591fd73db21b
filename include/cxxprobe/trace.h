/* Live traces: from specs to the hits of a running program. Nothing stays in the kernel afterwards. */

typedef struct CxxprobeTrace CxxprobeTrace;

typedef enum CxxprobeTraceMode {
    CXXPROBE_TRACE_HITS,    /* each hit, with its values */
    CXXPROBE_TRACE_COUNT,   /* only how many */
    CXXPROBE_TRACE_LATENCY, /* how long calls take; each spec must name a function's entry */
} CxxprobeTraceMode;

typedef enum CxxprobeTraceMechanism {
    CXXPROBE_TRACE_BY_BEST,
    CXXPROBE_TRACE_BY_BPF,     /* uprobe_multi links */
    CXXPROBE_TRACE_BY_TRACEFS, /* events read through perf. If we are killed, they stay until the next such trace */
} CxxprobeTraceMechanism;

/* Set @size to sizeof(CxxprobeTraceOptions). Lists end in NULL, and must outlive the trace. Only @programs and @specs
 * are needed. */
typedef struct CxxprobeTraceOptions {
    size_t size;
    CxxprobeListener listener;
    CxxprobeProgram *const *programs; /* where to look for the specs */
    const char *const *specs;
    const char *condition;  /* on values, such as "amount > 100" */
    const char *source_dir; /* where ;PATTERN looks for sources */

    /* Whom to trace: the threads of @pid; or @command, which is started, with its children; or else everyone. */
    int pid;
    char *const *command;

    CxxprobeTraceMode mode;
    CxxprobeTraceMechanism mechanism;
    bool with_stacks;   /* for CXXPROBE_TRACE_HITS */
    bool skims_runtime; /* try the private functions of libc, libstdc++ and their like only for a name found nowhere
                           else */
    bool no_inlines;
    bool uretprobe; /* see returns with the kernel's return probe, which aborts a program if an exception passes */
    uint64_t duration_ns;
    /* In bytes: the most of a string that is read (256), of a stack (16 KiB), and the kernel's buffer. */
    uint32_t string_size, stack_size, buffer_size;
} CxxprobeTraceOptions;

typedef enum CxxprobeDatumKind {
    CXXPROBE_DATUM_SIGNED,
    CXXPROBE_DATUM_UNSIGNED,
    CXXPROBE_DATUM_HEX,
    CXXPROBE_DATUM_POINTER,
    CXXPROBE_DATUM_BOOL,
    CXXPROBE_DATUM_CHAR,
    CXXPROBE_DATUM_ENUM, /* a number without an enumerator comes as a plain number */
    CXXPROBE_DATUM_FLOAT,
    CXXPROBE_DATUM_DOUBLE,
    CXXPROBE_DATUM_STRING,
    CXXPROBE_DATUM_NULL_STRING, /* a C string whose pointer is null */
    CXXPROBE_DATUM_ARRAY,
    CXXPROBE_DATUM_UNREADABLE, /* its memory, or a pointer on the way to it, is not valid */
    CXXPROBE_DATUM_ABSENT,     /* the compiler kept no such value at this site */
} CxxprobeDatumKind;

/* What a value was at one hit. */
typedef struct CxxprobeDatum {
    const char *name; /* NULL for an element */
    CxxprobeDatumKind kind;
    bool is_signed;  /* @number is an int64_t */
    bool is_cut;     /* the string or the array goes on */
    uint64_t number; /* of any kind up to CXXPROBE_DATUM_ENUM */
    double real;
    const char *text; /* an enumerator's name or a string: @length bytes of any kind, and no NUL after them */
    const struct CxxprobeDatum *elements; /* @length of them */
    size_t length;
} CxxprobeDatum;

/* Calls that took at least @from_ns, and less than @to_ns, which is twice that. */
typedef struct CxxprobeLatencyBucket {
    uint64_t from_ns, to_ns, count;
} CxxprobeLatencyBucket;

typedef struct CxxprobeLatency {
    uint64_t count;                       /* of the calls that were timed. The times are 0 if there were none */
    uint64_t min_ns, max_ns, total_ns;    /* exact */
    uint64_t median_ns, p99_ns;           /* to a thousandth */
    const CxxprobeLatencyBucket *buckets; /* from the shortest call to the longest */
    size_t bucket_count;
    uint64_t up_to_release; /* of @count: timed up to their last step, a tail call that frees memory or unlocks */
    /* Calls that were not timed. */
    uint64_t without_exits; /* to copies that have none, such as inlined ones */
    uint64_t tail_calls;    /* they jumped to code that is not followed */
    uint64_t unfinished;    /* no exit was seen: they threw, still run, or had hits lost */
} CxxprobeLatency;

/* What hits are counted under: a function as written in the source, its returns, one of its lines, or a marker. */
typedef struct CxxprobeTraced {
    const char *function; /* qualified, without parameters; "PROVIDER:NAME" for a marker */
    const char *label;    /* @function, with what tells it from the others: "add(int)", "add%return", "add@cart.h:7" */
    size_t sites, inlined_sites;
    /* Known when the trace has ended. */
    uint64_t hits;
    CxxprobeLatency latency;
} CxxprobeTraced;

typedef struct CxxprobeHit {
    uint64_t time_ns; /* by CLOCK_MONOTONIC */
    int pid, tid;
    const char *thread_name;
    const CxxprobeTraced *traced;
    const CxxprobeDatum *values;
    size_t value_count;
    const CxxprobeStack *stack; /* NULL unless it was asked for */
} CxxprobeHit;

/* They are called on the thread that runs the trace, and each may be NULL. To return false ends the trace. */
typedef struct CxxprobeHitHandler {
    void (*start)(void *data);                       /* the probes are in place, and a command is about to run */
    bool (*hit)(void *data, const CxxprobeHit *hit); /* in time order. @hit lasts for the call */
    bool (*flush)(void *data);                       /* no more hits for the moment */
    void *data;
} CxxprobeHitHandler;

/* It belongs to the trace. The first part is known from the start, and the rest when the trace has ended. */
typedef struct CxxprobeTraceSummary {
    const CxxprobeTraced *const *traced;
    size_t traced_count;
    CxxprobeTraceMechanism mechanism;
    int pid; /* of the process or the command, or 0 */

    uint64_t start_ns, end_ns; /* by CLOCK_MONOTONIC. The first is known once the probes are in place */
    uint64_t lost_hits;        /* they came faster than they were read */
    uint64_t lost_threads;     /* of a command: too many to follow */
    uint64_t undecided_hits;   /* left out, since the condition needs a value that was unreadable or absent */
    /* For latencies, as measured on this machine: how much longer the probes make each time that is reported, and each
     * call, at most. 0 if that could not be measured. */
    uint64_t timing_error_ns, call_overhead_ns;
} CxxprobeTraceSummary;

/* Resolves the specs. A command is made ready, but does not run yet. */
CxxprobeTrace *cxxprobe_trace_new(const CxxprobeTraceOptions *options, CxxprobeError **error);
/* A command that still runs is left to. */
void cxxprobe_trace_free(CxxprobeTrace *trace);
/* Call it once. It puts the probes in, and takes them out when the process or command has ended, the duration is over,
 * or the trace is stopped. */
bool cxxprobe_trace_run(CxxprobeTrace *trace, const CxxprobeHitHandler *handler, CxxprobeError **error);
/* Any thread may call it, and so may a signal handler. */
void cxxprobe_trace_stop(CxxprobeTrace *trace);
const CxxprobeTraceSummary *cxxprobe_trace_summary(const CxxprobeTrace *trace);
/* Waits for the command to end, for at most @timeout_ms unless that is negative, or until a further stop.
 * False if it still runs; else @wait_status is as waitpid() gives it. */
bool cxxprobe_trace_wait(CxxprobeTrace *trace, int timeout_ms, int *wait_status);
