#include "probe/usdt.h"
#include "base/error.h"
#include "base/note.h"
#include "elf/sdt.h"
#include "name/glob.h"
#include "probe/placement.h"
#include "probe/unwind_info.h"
#include <inttypes.h>

enum {
    MAX_LISTED_MARKERS = 20,
    MAX_NOP_BYTES = 15, /* a probe may stand after a nop that cannot take it */
};

/* The kernel raises a semaphore in the first writable mapping that has its page of the file. lld lets two segments
 * share a page, and then that is a copy which the program never reads. */
static bool is_shadowed(const CxpLayout *layout, uint64_t addr, uint64_t file_offset)
{
    const uint64_t page = 4096;
    for (guint i = 0; i < layout->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(layout->segments, GElf_Phdr, i);
        if (addr - segment->p_vaddr < segment->p_filesz)
            return false;
        if ((segment->p_flags & PF_W) && segment->p_filesz && segment->p_offset / page <= file_offset / page &&
            file_offset / page <= (segment->p_offset + segment->p_filesz - 1) / page)
            return true;
    }
    return false;
}

static bool is_writable(const CxpLayout *layout, uint64_t addr)
{
    for (guint i = 0; i < layout->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(layout->segments, GElf_Phdr, i);
        if (addr - segment->p_vaddr < segment->p_filesz)
            return segment->p_flags & PF_W;
    }
    return false;
}

static const char *find_semaphore(const CxpBinary *binary, uint64_t addr, uint64_t *file_offset)
{
    const CxpLayout *layout = cxp_binary_layout(binary);
    if (addr % 2 || !is_writable(layout, addr) || !cxp_binary_offset_of(binary, addr, file_offset))
        return "its semaphore is not among the file's writable data, so the kernel cannot raise it. Define the "
               "semaphore in the section .probes";
    if (is_shadowed(layout, addr, *file_offset))
        return "its semaphore's page is mapped twice, and the kernel would raise the copy that the program does not "
               "read. Link with -z separate-loadable-segments";
    return NULL;
}

/* The note alone says that an instruction starts there. A marker is a nop, and where the function's bounds are known,
 * decoding must agree. */
static const char *add_marker(CxpFindings *findings, const CxpSdtNote *note)
{
    CxpRange extent = {note->addr, note->addr + 16};
    cxp_unwind_info_extent(findings->binary, note->addr, &extent);
    g_autoptr(CxpFlow) flow = cxp_flow_of_range(findings->binary, findings->arch, extent);
    uint32_t index = cxp_flow_at(flow, note->addr);
    if (index == CXP_NO_INSTRUCTION || !flow->instructions[index].is_inert)
        return "its note does not point at a nop";

    CxpSite site = cxp_site_meant(CXP_SITE_MARKER, NULL, note->addr);
    site.provider = note->provider;
    site.marker = note->name;
    site.marker_arguments = note->arguments;
    const char *obstacle =
        note->semaphore_addr ? find_semaphore(findings->binary, note->semaphore_addr, &site.semaphore_offset) : NULL;
    return obstacle || cxp_place(findings, flow, index, site) ? obstacle
                                                              : "neither its nop nor a neighbour can be probed";
}

static bool fail_no_marker(const CxpSpec *spec, const GArray *notes, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; i < notes->len; i++) {
        const CxpSdtNote *note = &g_array_index(notes, CxpSdtNote, i);
        char *name = g_strdup_printf("%%sdt_%s:%s", note->provider, note->name);
        if (g_hash_table_add(seen, name) && g_hash_table_size(seen) <= MAX_LISTED_MARKERS)
            g_string_append_printf(known, "\n  %s", name);
    }
    if (notes->len == 0)
        return cxp_fail(error, CXXPROBE_ERROR_ABSENT, "Probe point '%s' not found: the program has no USDT markers.",
                        spec->point);
    return cxp_fail(error, CXXPROBE_ERROR_ABSENT, "Probe point '%s' not found. The program has %u marker%s:%s%s",
                    spec->point, g_hash_table_size(seen), g_hash_table_size(seen) == 1 ? "" : "s", known->str,
                    g_hash_table_size(seen) > MAX_LISTED_MARKERS ? "\n  ..." : "");
}

bool cxp_usdt_find(CxpFindings *findings, const CxpSpec *spec, GError **error)
{
    g_autoptr(GArray) notes = cxp_sdt_notes_read(cxp_binary_file(findings->binary), error);
    if (!notes)
        return false;
    for (guint i = 0; i < notes->len; i++) {
        const CxpSdtNote *note = &g_array_index(notes, CxpSdtNote, i);
        if (!cxp_glob_matches(spec->marker, note->name) ||
            (spec->provider && !cxp_glob_matches(spec->provider, note->provider)))
            continue;
        if (!cxp_binary_is_code(findings->binary, note->addr)) {
            cxp_note(cxp_program_listener(findings->program), CXXPROBE_NOTE_TRACE,
                     "Skipped a site of %s:%s: the linker dropped its code", note->provider, note->name);
            continue;
        }
        const char *obstacle = add_marker(findings, note);
        if (obstacle)
            cxp_findings_miss(findings, (CxpMiss){.addr = note->addr, .provider = note->provider, .marker = note->name},
                              "%s", obstacle);
    }
    return findings->sites->len || findings->misses->len || fail_no_marker(spec, notes, error);
}

bool cxp_usdt_check_semaphore(const CxpBinary *binary, uint64_t addr, uint64_t file_offset, GError **error)
{
    g_autoptr(GArray) notes = cxp_sdt_notes_read(cxp_binary_file(binary), error);
    if (!notes)
        return false;
    for (guint i = 0; i < notes->len; i++) {
        const CxpSdtNote *note = &g_array_index(notes, CxpSdtNote, i);
        uint64_t found = 0;
        if (addr - note->addr <= MAX_NOP_BYTES && note->semaphore_addr &&
            !find_semaphore(binary, note->semaphore_addr, &found) && found == file_offset)
            return true;
    }
    return cxp_fail(error, CXXPROBE_ERROR_INVALID, "no marker there has a semaphore at offset 0x%" PRIx64, file_offset);
}
