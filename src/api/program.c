#include "program/program.h"
#include "api/error.h"
#include "api/options.h"

CxxprobeProgram *cxxprobe_program_open(const char *path, const CxxprobeProgramOptions *options, CxxprobeError **error)
{
    CxxprobeProgramOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    GError *cause = NULL;
    CxpProgram *program = cxp_program_open(path, &known, &cause);
    cxp_error_export(cause, error);
    return program;
}

void cxxprobe_program_free(CxxprobeProgram *program)
{
    cxp_program_free(program);
}

const char *cxxprobe_program_path(const CxxprobeProgram *program)
{
    return cxp_binary_path(cxp_program_binary(program));
}

const char *cxxprobe_program_build_id(const CxxprobeProgram *program)
{
    return cxp_elf_file_build_id(cxp_binary_file(cxp_program_binary(program)));
}

bool cxxprobe_program_check(const CxxprobeProgram *program, CxxprobeError **error)
{
    return cxp_error_conclude(program, NULL, error);
}

const char *cxxprobe_version(void)
{
    return CXP_VERSION;
}
