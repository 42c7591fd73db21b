/* Adds samples up in rows, as perf report does. These are the calls of the public header, which describes them. */
#pragma once
#include "callgraph/graph.h"

typedef CxxprobeReport CxpReport;

CxpReport *cxp_report_new(const CxxprobeReportOptions *options);
void cxp_report_free(CxpReport *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpReport, cxp_report_free)

void cxp_report_add(CxpReport *self, const CxxprobeSample *sample);
const CxxprobeReportTable *cxp_report_table(CxpReport *self, const CxxprobeRecordedEvent *event);
CxpCallGraph *cxp_report_graph(const CxpReport *self, const CxxprobeReportRow *row, uint64_t least_period);
