/* What script and report share: the options that name a recording, and that choose among its samples. */
#pragma once
#include "cli/output.h"
#include <getopt.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeRecording, cxxprobe_recording_free)

/* As perf script and perf report exit on any error but one of usage. */
#define CLI_EXIT_RECORDING 255

typedef struct CliRecordingOptions {
    CxxprobeRecordingOptions library;
    const char *input;
    bool full_paths, prints_header, only_header;
    char **commands;     /* or NULL for all */
    GArray *pids, *tids; /* int32_t; likewise */
} CliRecordingOptions;

typedef struct CliRecordingCommand {
    const char *name;
    const char *usage; /* the shared options are printed after it */
    const char *letters;
    const struct option *options; /* their codes are letters, or from CLI_FIRST_OWN_OPTION on */
    /* Takes one of those. On failure it has printed why. */
    bool (*take_option)(void *data, int code, const char *value);
} CliRecordingCommand;

#define CLI_FIRST_OWN_OPTION 512

/* False if the command is to exit with *@status now. Clear @self either way. */
bool cli_recording_parse(CliRecordingOptions *self, const CliRecordingCommand *command, void *data, int argc,
                         char **argv, int *status);
void cli_recording_options_clear(CliRecordingOptions *self);

/* Prints the header if that was asked for. On failure it has printed why. */
CxxprobeRecording *cli_recording_open(const CliRecordingOptions *self);
/* The next sample that the options let through; NULL at the end. */
const CxxprobeSample *cli_recording_next(const CliRecordingOptions *self, CxxprobeRecording *recording);
