/* The programs that -x, -p and --target-ns mean. Each file is opened once, however often it is named. */
#pragma once
#include "cli/probe_options.h"

typedef struct CliPrograms CliPrograms;

/* Each target is looked for as @scope says, whose name is not used. */
CliPrograms *cli_programs_new(const CxxprobeProgramOptions *options, CxxprobeTargetQuery scope);
void cli_programs_free(CliPrograms *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CliPrograms, cli_programs_free)

/* The CxxprobeProgram for the target @name, which is NULL for all of -p. Borrowed, and never empty. */
const GPtrArray *cli_programs_of(CliPrograms *self, const char *name, CxxprobeError **error);
/* The same text for a target each time it is named, from any folder, and whether or not it is there. Borrowed. */
const char *cli_programs_label(CliPrograms *self, const char *name);
