/* libcxxprobe: from a C++ name to uprobes, and from an address to its inlined frames.
 *
 * A function that can fail returns false or NULL and, unless its last argument is NULL, sets an error there.
 * Every _free function accepts NULL. A handle is for one thread at a time; different handles are independent. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Errors */

typedef enum CxxprobeErrorCode {
    CXXPROBE_ERROR_SYSTEM = 1,  /* a system call failed */
    CXXPROBE_ERROR_NO_FILE,     /* the program, or another input file, is not there */
    CXXPROBE_ERROR_PERMISSION,  /* no access to a file or to the kernel's tracing */
    CXXPROBE_ERROR_MALFORMED,   /* a file is damaged, or not what it should be */
    CXXPROBE_ERROR_SYNTAX,      /* a spec, pattern or filter cannot be read */
    CXXPROBE_ERROR_INVALID,     /* a request that makes no sense: no such member, a bad cast */
    CXXPROBE_ERROR_ABSENT,      /* no such function, line, variable, event or debug info */
    CXXPROBE_ERROR_AMBIGUOUS,   /* the answer would include something that was not asked for */
    CXXPROBE_ERROR_UNSUPPORTED, /* it exists, but cannot be probed or fetched exactly */
    CXXPROBE_ERROR_LIMIT,       /* past a stated limit */
    CXXPROBE_ERROR_EXISTS,      /* the event's name is taken */
    CXXPROBE_ERROR_BUSY,        /* the event is being recorded */
    CXXPROBE_ERROR_KERNEL,      /* the kernel refused */
    CXXPROBE_ERROR_INTERRUPTED,
} CxxprobeErrorCode;

typedef struct CxxprobeError {
    CxxprobeErrorCode code;
    char *message; /* the cause and the next step; it may quote any bytes of a file or a spec */
} CxxprobeError;

void cxxprobe_error_free(CxxprobeError *error);

/* Notes: what the library has to say beside its answers */

typedef enum CxxprobeNoteLevel {
    CXXPROBE_NOTE_WARNING, /* the answer is less than the user may expect */
    CXXPROBE_NOTE_INFO,    /* worth showing by default */
    CXXPROBE_NOTE_TRACE,   /* the story of how the answer came about */
} CxxprobeNoteLevel;

/* Both functions are called on the thread that called the library. Either may be NULL. */
typedef struct CxxprobeListener {
    void (*note)(void *data, CxxprobeNoteLevel level, const char *text);
    /* Long work. @total is 0 while unknown; the last call has @done equal to @total. */
    void (*progress)(void *data, const char *what, uint64_t done, uint64_t total);
    void *data;
    bool wants_trace; /* also send CXXPROBE_NOTE_TRACE */
} CxxprobeListener;

/* Programs */

typedef struct CxxprobeProgram CxxprobeProgram;

/* Set @size to sizeof(CxxprobeProgramOptions). Zero is the default of every other member. */
typedef struct CxxprobeProgramOptions {
    size_t size;
    CxxprobeListener listener;
    const char *debug_file; /* use this debug file; one from another build is an error */
    const char *symfs;      /* also look for debug files under this folder */
    const char *root;       /* the root folder that the program sees, such as /proc/PID/root */
    bool no_cache;          /* neither read nor write the index cache */
    bool accept_debug_file; /* a separate debug file will do, though only to name addresses */
} CxxprobeProgramOptions;

/* Opens an executable or a shared library. Debug info is read when a question first needs it. @options may be NULL. */
CxxprobeProgram *cxxprobe_program_open(const char *path, const CxxprobeProgramOptions *options, CxxprobeError **error);
void cxxprobe_program_free(CxxprobeProgram *program);
/* The absolute path, with links resolved. */
const char *cxxprobe_program_path(const CxxprobeProgram *program);
/* In hex; NULL if it has none. */
const char *cxxprobe_program_build_id(const CxxprobeProgram *program);
/* Fails once one of its files has been cut short, as every question does from then on. Names that it has given may lie
 * in those files and have become empty, so ask after using them. */
bool cxxprobe_program_check(const CxxprobeProgram *program, CxxprobeError **error);

const char *cxxprobe_version(void);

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

/* Listing variables */

/* Set @size to sizeof(CxxprobeVariableOptions). Zero is the default of every other member. */
typedef struct CxxprobeVariableOptions {
    size_t size;
    const char *filter;     /* globs on the name, joined by !, &, | and parentheses; NULL for all */
    const char *source_dir; /* as in CxxprobeResolveOptions */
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

/* Probes: from specs to events, and the kernel's list of them */

/* Whether a probe in the kernel is still on the file that its path leads to. */
typedef enum CxxprobeFileState {
    CXXPROBE_FILE_UNKNOWN,  /* another tool added the probe, and some file is at its path */
    CXXPROBE_FILE_MISSING,  /* another tool added it, and we see no file there; another mount namespace may */
    CXXPROBE_FILE_CURRENT,  /* it is */
    CXXPROBE_FILE_RUNNING,  /* the file was replaced or deleted, and the probe fires only in processes that still run it
                             */
    CXXPROBE_FILE_REPLACED, /* stale: the path leads to another file or to none, and no process runs the old one */
    CXXPROBE_FILE_CHANGED,  /* stale: the file was overwritten in place, so the probe's offset means nothing now */
} CxxprobeFileState;

typedef struct CxxprobeFile {
    const char *path;
    const char *build_id; /* or NULL */
    CxxprobeFileState state;
} CxxprobeFile;

/* One line of the kernel's list. What is unknown is NULL or 0. */
typedef struct CxxprobeSite {
    const CxxprobeFile *file;
    uint64_t file_offset, semaphore_offset;
    const char *arguments; /* as the kernel takes them; "" for none */

    uint64_t address;
    const char *function;  /* without scopes */
    const char *signature; /* qualified, and with its parameters where the language has overloads */
    const char *place;     /* "", ":8", "+4" or "%return" in the function; or "%sdt_PROVIDER:MARKER" */
    const char *source;
    uint32_t line;

    /* For an inlined copy, the function whose code holds it, and the call. */
    const char *host, *call_source;
    uint32_t call_line;
} CxxprobeSite;

typedef enum CxxprobeOutcome {
    CXXPROBE_OUTCOME_NONE,
    CXXPROBE_OUTCOME_ADDED,
    CXXPROBE_OUTCOME_KEPT,
    CXXPROBE_OUTCOME_REPLACED,
    CXXPROBE_OUTCOME_REMOVED,
    CXXPROBE_OUTCOME_LEFT, /* the kernel would not delete it */
} CxxprobeOutcome;

typedef struct CxxprobeEvent {
    const char *group, *name;
    const char *spec, *target; /* the request that it came from; NULL for an event that another tool added */
    const char *arguments;     /* the spec's arguments as typed; NULL likewise, or if there are none */
    bool is_uretprobe;
    CxxprobeOutcome outcome; /* what a change to the kernel's list did with it */
    const CxxprobeSite *sites;
    size_t site_count;
} CxxprobeEvent;

/* A list of events. It owns all that they point to, and needs no program to stay open. */
typedef struct CxxprobeEvents CxxprobeEvents;

size_t cxxprobe_events_count(const CxxprobeEvents *events);
const CxxprobeEvent *cxxprobe_events_at(const CxxprobeEvents *events, size_t index);
void cxxprobe_events_free(CxxprobeEvents *events);

/* The site's line for uprobe_events, without a newline, for free(). Fails if the path holds a space or a '#', which
 * only cxxprobe_probes_add() can get past the kernel. */
char *cxxprobe_site_definition(const CxxprobeEvent *event, const CxxprobeSite *site, CxxprobeError **error);

typedef struct CxxprobeRequest {
    const char *spec;   /* [[GROUP:]EVENT=]POINT [ARG...] */
    const char *target; /* what the user calls the programs, to know the request again; NULL for the first one's path */
    /* The spec must match in at least one of these. With none, it is only checked. */
    CxxprobeProgram *const *programs;
    size_t program_count;
    CxxprobeError *error; /* set if this request fails; the caller frees it */
} CxxprobeRequest;

/* Set @size to sizeof(CxxprobeResolveOptions). Zero is the default of every other member. */
typedef struct CxxprobeResolveOptions {
    size_t size;
    CxxprobeListener listener;
    const char *source_dir; /* where the sources are, for ;PATTERN and to check optimised values; or NULL */
    size_t max_sites;       /* for each spec; more is an error */
    bool no_inlines;
    bool uretprobe;   /* %return uses the kernel's return probe, which aborts a program if an exception passes */
    bool split_sites; /* an event for each site */
    bool force;       /* number a name that an earlier request has taken */
    bool keep_going;  /* return the events of the good requests, even if others fail */
    bool portable;    /* for other hosts: do not fit the events to the running kernel */
} CxxprobeResolveOptions;

/* Works out the events, and touches no kernel. Each program is read once. Every request is tried; @error is a copy of
 * the first failure. @options may be NULL. */
CxxprobeEvents *cxxprobe_resolve(CxxprobeRequest *requests, size_t count, const CxxprobeResolveOptions *options,
                                 CxxprobeError **error);

/* Events as text, for hosts without debug info. The result is for free(). Each program needs a build id. */
char *cxxprobe_events_export(const CxxprobeEvents *events, CxxprobeError **error);
/* Reads that text back, and looks at no program. The events can serve a CxxprobeSelection, but not yet be added. */
CxxprobeEvents *cxxprobe_events_parse(const char *text, size_t length, CxxprobeError **error);
/* Checks parsed events against this host's programs (build ids, each offset, each field), so that they can be added.
 * Each of @programs stands in for the exported one of its build. The rest are opened at their exported paths. */
bool cxxprobe_events_bind(CxxprobeEvents *events, CxxprobeProgram *const *programs, size_t count,
                          CxxprobeError **error);

/* The calls below need root, and mount tracefs if it is not mounted. Those that change the list wait for each other,
 * across processes. Set @size to sizeof(CxxprobeChangeOptions). Zero is the default of every other member. */
typedef struct CxxprobeChangeOptions {
    size_t size;
    CxxprobeListener listener;
    bool dry_run;
    bool force;  /* number a name that is taken */
    bool ensure; /* keep an event that is the same, replace one that differs, remove what its request no longer gives */
    /* Asked between steps. Once it says true, an add is undone and a delete stops. */
    bool (*interrupted)(void *data);
    void *data;
} CxxprobeChangeOptions;

/* Adds all of @events or none. It sets their outcomes and final names, and appends those that ensure removed.
 * After a failure, only what could not be undone has an outcome. */
bool cxxprobe_probes_add(CxxprobeEvents *events, const CxxprobeChangeOptions *options, CxxprobeError **error);

/* The kernel's uprobe events, by name. @filter, which may be NULL, is globs joined by !, &, | and parentheses, tried
 * against GROUP:EVENT and EVENT. @options are for reading the programs of events that other tools added. */
CxxprobeEvents *cxxprobe_probes_list(const char *filter, const CxxprobeProgramOptions *options, CxxprobeError **error);

/* Set @size to sizeof(CxxprobeSelection). An event must pass each test that is given, and one must be. */
typedef struct CxxprobeSelection {
    size_t size;
    const char *filter;
    bool only_stale; /* with a filter, that includes CXXPROBE_FILE_MISSING */
    bool names_only; /* the chosen events may come without sites, which can save reading the kernel's whole list */
    /* One test: it came from the spec and target of one of @requests or @events, or has the name and the program of
     * one of @events. */
    const CxxprobeRequest *requests;
    size_t request_count;
    const CxxprobeEvents *events;
    /* Ends in NULL. The event has a site in a file at one of these paths, or, unless @events is given, came from a
     * request with such a target. */
    const char *const *targets;
} CxxprobeSelection;

/* Deletes as many of the selected events as it can; none is no error. Unless the list could not be read, *@chosen is
 * set, also on failure: its outcomes tell which are gone. */
bool cxxprobe_probes_delete(const CxxprobeSelection *selection, const CxxprobeChangeOptions *options,
                            CxxprobeEvents **chosen, CxxprobeError **error);

/* Frames: from an address to the functions, inlined or not, that its code came from */

/* A function in a stack. It belongs to the program, and is one pointer wherever it appears: all copies of an inlined
 * function share a symbol, which is never that of the same function's out-of-line code. */
typedef struct CxxprobeSymbol {
    const char *name; /* as the file has it: mangled, where it has a mangled one */
    uint64_t address; /* where its code starts; 0 if it is inlined */
    bool is_inlined;
} CxxprobeSymbol;

typedef struct CxxprobeFrame {
    const CxxprobeSymbol *symbol; /* NULL if only the line is known */
    /* In the innermost frame, the source of the address; in the others, that of the call. NULL and 0 if unknown. */
    const char *file;
    uint32_t line, column, discriminator;
} CxxprobeFrame;

typedef struct CxxprobeFrames {
    size_t count;                /* 0 if nothing is known of the address */
    const CxxprobeFrame *frames; /* the innermost first; the last is the real function */
} CxxprobeFrames;

/* @address is a link-time address, as in the file's symbol table. For a return address, pass it less one. The answer
 * belongs to the program, which remembers it. Where debug info is damaged or missing in part, the listener is warned
 * and symbols answer alone. */
const CxxprobeFrames *cxxprobe_frames_at(CxxprobeProgram *program, uint64_t address, CxxprobeError **error);
/* Tells of addresses to come, so that their debug info is read on all cores. It changes no answer. */
bool cxxprobe_frames_prepare(CxxprobeProgram *program, const uint64_t *addresses, size_t count, CxxprobeError **error);

typedef enum CxxprobeNameStyle {
    CXXPROBE_NAME_QUALIFIED, /* shop::Cart::add */
    CXXPROBE_NAME_SIGNATURE, /* shop::Cart::add(int) const; the qualified name, where no mangled name tells more */
    CXXPROBE_NAME_DEMANGLED, /* the symbol's name through the demangler, and no more: what addr2line -C prints */
} CxxprobeNameStyle;

/* The name for people to read. It belongs to the program. */
const char *cxxprobe_symbol_name(CxxprobeProgram *program, const CxxprobeSymbol *symbol, CxxprobeNameStyle style);
/* Shortens a name that has template arguments: "Ring<int, 8>::push<long>(long)" gives "Ring::push". For free(). */
char *cxxprobe_name_without_templates(const char *name);

/* Link-time addresses: of a byte of the file, of a symbol (mangled), and of a section. False if there is none. */
bool cxxprobe_address_of_offset(CxxprobeProgram *program, uint64_t file_offset, uint64_t *address);
bool cxxprobe_address_of_symbol(CxxprobeProgram *program, const char *name, uint64_t *address);
bool cxxprobe_address_of_section(CxxprobeProgram *program, const char *name, uint64_t *address, uint64_t *size);
/* In bytes: 4 or 8. */
unsigned cxxprobe_address_size(const CxxprobeProgram *program);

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
    const char *source_dir; /* as in CxxprobeResolveOptions */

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

/* The index cache. The second use of a large program indexes it under $XDG_CACHE_HOME/cxxprobe, which makes later
 * questions instant and changes no answer. */

typedef struct CxxprobeCacheEntry {
    const char *path; /* of the file with the debug info; "" if the entry is unfinished or damaged */
    uint64_t bytes;
    int64_t used_at; /* in seconds since 1970 */
} CxxprobeCacheEntry;

typedef struct CxxprobeCache {
    const char *folder;
    uint64_t bytes, limit;
    const CxxprobeCacheEntry *entries; /* the one last used comes first */
    size_t count;
} CxxprobeCache;

/* Indexes @program now, however small it is, unless that has been done. */
bool cxxprobe_cache_build(CxxprobeProgram *program, CxxprobeError **error);
/* These fail if another user could write to the folder. One that does not exist is empty. */
CxxprobeCache *cxxprobe_cache_list(CxxprobeError **error);
void cxxprobe_cache_free(CxxprobeCache *cache);
bool cxxprobe_cache_clear(CxxprobeError **error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
