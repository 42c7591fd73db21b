/* An open program, and the parts of it that questions share. Each part is read on first use, and borrowed. */
#pragma once
#include "cache/cache.h"
#include "dwarf/debug.h"
#include "dwarf/lines.h"

typedef CxxprobeProgram CxpProgram;

CxpProgram *cxp_program_open(const char *path, const CxxprobeProgramOptions *options, GError **error);
void cxp_program_free(CxpProgram *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpProgram, cxp_program_free)

CxpBinary *cxp_program_binary(const CxpProgram *self);
const CxxprobeListener *cxp_program_listener(const CxpProgram *self);
/* The last step of an answer. Beyond cxp_binary_check_whole(), it looks at the ends of the index and each .dwo. */
bool cxp_program_check_whole(const CxpProgram *self, GError **error);
/* True with *@dwarf NULL if the program has no debug info. */
bool cxp_program_dwarf(CxpProgram *self, CxpDwarf **dwarf, GError **error);
/* Both are NULL until cxp_program_dwarf() has found debug info. */
CxpLines *cxp_program_lines(const CxpProgram *self);
CxpCache *cxp_program_cache(const CxpProgram *self);

/* What other modules remember about a program, such as its frames by address. @create names the slot: it is called
 * on first use, and @destroy when the program is freed, before its other parts are. */
void *cxp_program_attachment(CxpProgram *self, void *(*create)(CxpProgram *), GDestroyNotify destroy);
