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
