/* The ELF files whose code a running process has mapped, each with a path that leads us to that very file. */
#pragma once
#include "cxxprobe.h"
#include "elf/file.h"

typedef struct CxpProcessFile {
    CxpElfFile *file; /* under the plainest path that leads to it */
    char *own_path;   /* as the process saw it when it mapped the file */
} CxpProcessFile;

/* /proc/PID/root, or NULL in *@root if the process sees the same files as we do. */
bool cxp_process_root(int pid, char **root, GError **error);
/* An array of CxpProcessFile: the program, then the others by path. */
GArray *cxp_process_files(int pid, const char *root, const CxxprobeListener *listener, GError **error);
