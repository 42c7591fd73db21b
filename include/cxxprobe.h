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

const char *cxxprobe_version(void);

#include "cxxprobe/cache.h"
#if __has_include("cxxprobe/targets.h")
#include "cxxprobe/targets.h"
#endif
#if __has_include("cxxprobe/functions.h")
#include "cxxprobe/functions.h"
#endif
#if __has_include("cxxprobe/frames.h")
#include "cxxprobe/frames.h"
#endif
#if __has_include("cxxprobe/probes.h")
#include "cxxprobe/probes.h"
#endif
#if __has_include("cxxprobe/source.h")
#include "cxxprobe/source.h"
#endif
#if __has_include("cxxprobe/variables.h")
#include "cxxprobe/variables.h"
#endif
#if __has_include("cxxprobe/profile.h")
#include "cxxprobe/profile.h"
#endif
#if __has_include("cxxprobe/trace.h")
#include "cxxprobe/trace.h"
#endif

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
