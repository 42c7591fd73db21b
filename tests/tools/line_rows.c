/* Prints the rows of all line tables: file, line, address, view, and "x" for a statement, as readelf orders them.
 * usage: line_rows PROGRAM */
#include "program/program.h"
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

static bool print_rows(CxpLines *lines, CxpUnit *unit, GError **error)
{
    CxpLineTable *table = cxp_lines_table(lines, unit, error);
    g_autoptr(GArray) rows = table ? cxp_line_table_rows(table, (CxpRange){0, UINT64_MAX}, error) : NULL;
    for (guint i = 0; rows && i < rows->len; i++) {
        const CxpRow *row = &g_array_index(rows, CxpRow, i);
        g_autofree char *file = g_path_get_basename(cxp_lines_file(lines, table, row->file));
        printf("%s %" PRIu32 " 0x%" PRIx64, file, row->line, row->addr);
        if (row->view)
            printf(" %" PRIu32, row->view);
        puts(row->is_stmt ? " x" : "");
    }
    return rows;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: line_rows PROGRAM");
    g_autoptr(GError) error = NULL;
    g_autoptr(CxpProgram) program = cxp_program_open(argv[1], &(CxxprobeProgramOptions){0}, &error);
    CxpDwarf *dwarf = NULL;
    const GPtrArray *units = NULL;
    if (program && cxp_program_dwarf(program, &dwarf, &error) && dwarf)
        units = cxp_dwarf_units(dwarf, &error);
    for (guint i = 0; units && i < units->len && !error; i++)
        print_rows(cxp_program_lines(program), units->pdata[i], &error);
    if (error)
        warnx("%s", error->message);
    return error != NULL;
}
