#include "api/error.h"
#include "api/options.h"
#include "callgraph/report.h"
#include "samples/recording.h"

CxxprobeCallGraph *cxxprobe_call_graph_new(void)
{
    return cxp_call_graph_new();
}

void cxxprobe_call_graph_free(CxxprobeCallGraph *graph)
{
    cxp_call_graph_free(graph);
}

void cxxprobe_call_graph_add(CxxprobeCallGraph *graph, const char *thread, const CxxprobeStack *stack)
{
    cxp_call_graph_add(graph, thread, stack);
}

const CxxprobeCallNode *cxxprobe_call_graph_root(CxxprobeCallGraph *graph)
{
    return cxp_call_graph_root(graph);
}

CxxprobeRecording *cxxprobe_recording_open(const char *path, const CxxprobeRecordingOptions *options,
                                           CxxprobeError **error)
{
    CxxprobeRecordingOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    GError *cause = NULL;
    CxpRecording *recording = cxp_recording_open(path, &known, &cause);
    cxp_error_export(cause, error);
    return recording;
}

CxxprobeRecording *cxxprobe_recording_open_fd(int fd, const char *name, const CxxprobeRecordingOptions *options,
                                              CxxprobeError **error)
{
    CxxprobeRecordingOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    GError *cause = NULL;
    CxpRecording *recording = cxp_recording_open_fd(fd, name, &known, &cause);
    cxp_error_export(cause, error);
    return recording;
}

void cxxprobe_recording_free(CxxprobeRecording *recording)
{
    cxp_recording_free(recording);
}

const CxxprobeRecordingInfo *cxxprobe_recording_info(CxxprobeRecording *recording)
{
    return cxp_recording_info(recording);
}

const CxxprobeSample *cxxprobe_recording_next(CxxprobeRecording *recording)
{
    return cxp_recording_next(recording);
}

CxxprobeReport *cxxprobe_report_new(const CxxprobeReportOptions *options)
{
    CxxprobeReportOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    return cxp_report_new(&known);
}

void cxxprobe_report_free(CxxprobeReport *report)
{
    cxp_report_free(report);
}

void cxxprobe_report_add(CxxprobeReport *report, const CxxprobeSample *sample)
{
    cxp_report_add(report, sample);
}

const CxxprobeReportTable *cxxprobe_report_table(CxxprobeReport *report, const CxxprobeRecordedEvent *event)
{
    return cxp_report_table(report, event);
}

CxxprobeCallGraph *cxxprobe_report_graph(const CxxprobeReport *report, const CxxprobeReportRow *row,
                                         uint64_t least_period)
{
    return cxp_report_graph(report, row, least_period);
}
