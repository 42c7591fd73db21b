/* usage: sites PROGRAM <SPECS
 * Prints a line for each spec: "refused", or "exact" or "warned" and the file offsets of its sites. */
#include "site/site.h"
#include <inttypes.h>
#include <stdio.h>

static void count_warning(void *count, CxxprobeNoteLevel level, const char *text G_GNUC_UNUSED)
{
    *(unsigned *)count += level == CXXPROBE_NOTE_WARNING;
}

int main(int argc, char **argv)
{
    unsigned warnings = 0;
    CxxprobeProgramOptions options = {sizeof options, {count_warning, .data = &warnings}, .no_cache = true};
    g_autoptr(CxpProgram) program = argc == 2 ? cxp_program_open(argv[1], &options, NULL) : NULL;
    if (!program)
        return 2;
    g_autofree char *text = NULL;
    for (size_t size = 0; getline(&text, &size, stdin) > 0; warnings = 0) {
        g_autoptr(CxpSpec) spec = cxp_spec_parse(text, NULL);
        g_autoptr(CxpSites) found = spec ? cxp_sites_find(program, spec, &(CxpSiteOptions){0}, NULL) : NULL;
        fputs(!found ? "refused" : warnings ? "warned" : "exact", stdout);
        for (guint i = 0; found && i < found->sites->len; i++)
            printf(" 0x%" PRIx64, g_array_index(found->sites, CxpSite, i).file_offset);
        putchar('\n');
    }
    return 0;
}
