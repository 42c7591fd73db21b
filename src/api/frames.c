#include "program/frames.h"
#include "api/error.h"
#include "name/qualified.h"

const CxxprobeFrames *cxxprobe_frames_at(CxxprobeProgram *program, uint64_t address, CxxprobeError **error)
{
    GError *cause = NULL;
    const CxxprobeFrames *frames = cxp_frames_at(program, address, &cause);
    /* Not cxp_error_conclude(), whose time grows with the number of .dwo files. */
    if (cxp_binary_check_whole(cxp_program_binary(program), &cause) && frames)
        return frames;
    cxp_error_export(cause, error);
    return NULL;
}

bool cxxprobe_frames_prepare(CxxprobeProgram *program, const uint64_t *addresses, size_t count, CxxprobeError **error)
{
    GError *cause = NULL;
    cxp_frames_prepare(program, addresses, count, &cause);
    return cxp_error_conclude(program, cause, error);
}

const char *cxxprobe_symbol_name(CxxprobeProgram *program, const CxxprobeSymbol *symbol, CxxprobeNameStyle style)
{
    return cxp_frames_symbol_name(program, symbol, style);
}

char *cxxprobe_name_without_templates(const char *name)
{
    /* Rust's "<Type as Trait>::method" would lose what matters. */
    return strchr(name, '<') && name[0] != '<' ? cxp_name_without_templates(name) : g_strdup(name);
}

bool cxxprobe_address_of_offset(CxxprobeProgram *program, uint64_t file_offset, uint64_t *address)
{
    return cxp_binary_address_of(cxp_program_binary(program), file_offset, address);
}

bool cxxprobe_address_of_symbol(CxxprobeProgram *program, const char *name, uint64_t *address)
{
    CxpSymbols *symbols = cxp_binary_symbols(cxp_program_binary(program), NULL);
    g_autoptr(GPtrArray) candidates = symbols && *name ? cxp_symbols_containing(symbols, name) : NULL;
    const CxpSymbol *found = NULL;
    for (guint i = 0; candidates && i < candidates->len; i++) {
        const CxpSymbol *symbol = candidates->pdata[i];
        if (symbol->kind != CXP_SYMBOL_IMPORT && strcmp(symbol->name, name) == 0 && (!found || found->is_old_version))
            found = symbol;
    }
    if (found)
        *address = found->addr;
    return found;
}

bool cxxprobe_address_of_section(CxxprobeProgram *program, const char *name, uint64_t *address, uint64_t *size)
{
    Elf *elf = cxp_elf_file_elf(cxp_binary_file(cxp_program_binary(program)));
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0) {
            *address = header.sh_addr;
            *size = header.sh_size;
            return true;
        }
    }
    return false;
}

unsigned cxxprobe_address_size(const CxxprobeProgram *program)
{
    return gelf_getclass(cxp_elf_file_elf(cxp_binary_file(cxp_program_binary(program)))) == ELFCLASS32 ? 4 : 8;
}
