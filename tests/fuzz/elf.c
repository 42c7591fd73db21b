/* ELF itself: headers, compressed sections, symbols, versions, notes and links to debug files. */
#include "elf/sdt.h"
#include "program/program.h"
#include "support/support.h"

static void read_symbols(CxpBinary *binary)
{
    CxpSymbols *symbols = cxp_binary_symbols(binary, NULL);
    g_autoptr(GPtrArray) all = symbols ? cxp_symbols_containing(symbols, NULL) : NULL;
    for (guint i = 0; all && i < all->len; i++) {
        const CxpSymbol *symbol = all->pdata[i];
        fuzz_read_text(symbol->name);
        fuzz_read_text(symbol->version);
        CxpBytes code = cxp_binary_bytes_at(binary, symbol->addr);
        g_free(g_memdup2(code.data, code.size));
        g_ptr_array_unref(cxp_symbols_starting_at(symbols, symbol->addr));
        g_ptr_array_unref(cxp_symbols_containing(symbols, symbol->name));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(CxxprobeProgram) program = fuzz_open_program(data, size);
    if (!program)
        return 0;
    CxpBinary *binary = cxp_program_binary(program);
    fuzz_read_text(cxxprobe_program_build_id(program));
    read_symbols(binary);
    g_autoptr(GArray) markers = cxp_sdt_notes_read(cxp_binary_file(binary), NULL);
    for (guint i = 0; markers && i < markers->len; i++)
        fuzz_read_text(g_array_index(markers, CxpSdtNote, i).arguments);
    uint64_t address;
    if (cxxprobe_address_of_symbol(program, "visit", &address))
        cxxprobe_frames_at(program, address, NULL);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size G_GNUC_UNUSED, unsigned seed)
{
    return fuzz_mutate_in_place(data, size, seed);
}
