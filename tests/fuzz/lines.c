/* Line tables, .debug_aranges and the frames of an address. */
#include "program/frames.h"
#include "support/support.h"

static void check_rows(CxpLines *lines, CxpUnit *unit)
{
    CxpLineTable *table = cxp_lines_table(lines, unit, NULL);
    g_autoptr(GArray) rows = table ? cxp_line_table_rows(table, (CxpRange){0, UINT64_MAX}, NULL) : NULL;
    for (guint i = 0; rows && i < rows->len; i++) {
        const CxpRow *row = &g_array_index(rows, CxpRow, i);
        fuzz_read_text(cxp_lines_position(lines, table, row).file);
        g_assert(row->addr <= row->end && (i == 0 || row[-1].end <= row->addr));
        CxpRow found;
        if (i % 16 == 0 && row->addr < row->end)
            g_assert(cxp_line_table_row_at(table, row->end - 1, &found, NULL) && found.addr == row->addr &&
                     found.line == row->line);
    }
}

static void read_frames(CxpProgram *program)
{
    uint64_t start, size;
    if (!cxxprobe_address_of_section(program, ".text", &start, &size))
        return;
    cxp_frames_prepare(program, &start, 1, NULL);
    for (uint64_t offset = 0; offset < MIN(size, 1024); offset += 7) {
        const CxxprobeFrames *answer = cxp_frames_at(program, start + offset, NULL);
        for (size_t i = 0; answer && i < answer->count; i++) {
            const CxxprobeFrame *frame = &answer->frames[i];
            fuzz_read_text(frame->file);
            fuzz_read_text(frame->symbol ? frame->symbol->name : NULL);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(CxxprobeProgram) program = fuzz_open_program(data, size);
    CxpDwarf *dwarf = NULL;
    if (!program || !cxp_program_dwarf(program, &dwarf, NULL) || !dwarf)
        return 0;
    read_frames(program);
    const GPtrArray *units = cxp_dwarf_units(dwarf, NULL);
    for (guint i = 0; units && i < units->len; i++)
        check_rows(cxp_program_lines(program), units->pdata[i]);
    g_autoptr(GArray) uses = cxp_lines_find_source(cxp_program_lines(program), "tiny.cpp", NULL);
    for (guint i = 0; uses && i < uses->len; i++)
        fuzz_read_text(g_array_index(uses, CxpSourceUse, i).path);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size G_GNUC_UNUSED, unsigned seed)
{
    static const char *const sections[] = {".debug_line*", ".debug_*ranges", ".debug_rnglists",
                                           ".debug_info",  ".debug_abbrev",  NULL};
    return fuzz_mutate_section(data, size, seed, sections);
}
