/* A perf.data file, sample by sample, with threads and stacks named. These are the calls of the public header, which
 * describes them. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

typedef CxxprobeRecording CxpRecording;

CxpRecording *cxp_recording_open(const char *path, const CxxprobeRecordingOptions *options, GError **error);
CxpRecording *cxp_recording_open_fd(int fd, const char *name, const CxxprobeRecordingOptions *options, GError **error);
void cxp_recording_free(CxpRecording *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpRecording, cxp_recording_free)

const CxxprobeRecordingInfo *cxp_recording_info(CxpRecording *self);
const CxxprobeSample *cxp_recording_next(CxpRecording *self);
