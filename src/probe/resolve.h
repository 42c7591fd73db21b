/* The one resolver: from specs over programs to sites with their values, function by function. Events are made of
 * its answers (probe/plan.h), and a live trace takes them as they are. */
#pragma once
#include "value/value.h"

/* One spec, and the programs to look for it in. */
typedef struct CxpQuestion {
    const CxpSpec *spec;
    CxpProgram *const *programs;
    size_t program_count;
} CxpQuestion;

typedef struct CxpResolveOptions {
    CxpSiteOptions sites;
    CxpValueMode values;
} CxpResolveOptions;

typedef struct CxpProbe {
    const CxpSite *site;
    const GPtrArray *values; /* CxpValue */
} CxpProbe;

/* The probes of one function as written in the source, of one marker, or of one bare offset. */
typedef struct CxpSubject {
    const CxpFunction *function; /* that of its first probe; NULL for a marker, or an offset in no known function */
    GArray *probes;              /* CxpProbe, in address order */
} CxpSubject;

/* What a spec gives in one program. It borrows both. */
typedef struct CxpAnswer {
    CxpProgram *program;
    const CxpSpec *spec;
    GPtrArray *subjects; /* CxpSubject, by the address of their first probe */
    CxpSites *sites;
    GPtrArray *values;
} CxpAnswer;

/* Reads each program once for all the questions. It only saves time: a failure shows when a question is asked. */
void cxp_resolve_prepare(const CxpQuestion *questions, size_t count);

/* A CxpAnswer for each program that has the spec's point. It is an error if none has. */
GPtrArray *cxp_resolve(const CxpQuestion *question, const CxpResolveOptions *options, GError **error);
