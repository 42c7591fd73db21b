#include "api/error.h"
#include "api/options.h"
#include "site/excerpts.h"

CxxprobeExcerptList *cxxprobe_source_list(CxxprobeProgram *program, const char *range,
                                          const CxxprobeSourceOptions *options, CxxprobeError **error)
{
    CxxprobeSourceOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    GError *cause = NULL;
    g_autoptr(CxpLineRange) parsed = cxp_line_range_parse(range, &cause);
    CxxprobeExcerptList *list = parsed ? cxp_excerpts_find(program, parsed, known.source_dir, &cause) : NULL;
    if (!cxp_error_conclude(program, cause, error))
        g_clear_pointer(&list, cxp_excerpts_free);
    return list;
}

void cxxprobe_excerpt_list_free(CxxprobeExcerptList *list)
{
    cxp_excerpts_free(list);
}
