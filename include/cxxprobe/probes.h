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
    const char *source_dir; /* where ;PATTERN looks for sources */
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

/* Adds all of @events or none. It sets their outcomes and final names, and appends those that ensure removed. */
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
    /* Ends in NULL. The event has a site in a file at one of these paths, or came from a request with such a target. */
    const char *const *targets;
} CxxprobeSelection;

/* Deletes as many of the selected events as it can; none is no error. Unless the list could not be read, *@chosen is
 * set, also on failure: its outcomes tell which are gone. */
bool cxxprobe_probes_delete(const CxxprobeSelection *selection, const CxxprobeChangeOptions *options,
                            CxxprobeEvents **chosen, CxxprobeError **error);
