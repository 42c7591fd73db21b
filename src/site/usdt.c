#include "site/usdt.h"
#include "base/error.h"
#include "base/note.h"
#include "code/unwind_info.h"
#include "elf/sdt.h"
#include "name/glob.h"
#include "site/placement.h"
#include "site/semaphore.h"
#include <inttypes.h>

enum {
    MAX_LISTED_MARKERS = 20,
    MAX_NOP_BYTES = 15, /* a probe may stand after a nop that cannot take it */
};

/* One site of a marker. */
typedef struct Marker {
    const CxpSdtNote *note;
    CxpFlow *flow;
    uint32_t nop;
    GArray *guards; /* CxpGuard */
} Marker;

static void marker_clear(void *marker)
{
    cxp_flow_free(((Marker *)marker)->flow);
    g_array_unref(((Marker *)marker)->guards);
}

/* The note alone says that an instruction starts there. A marker is a nop, and where the function's bounds are known,
 * decoding must agree. */
static Marker decode_marker(const CxpFindings *findings, const CxpSdtNote *note)
{
    CxpRange extent = {note->addr, note->addr + 16};
    cxp_unwind_info_extent(findings->binary, note->addr, &extent);
    CxpFlow *flow = cxp_flow_of_range(findings->binary, findings->arch, extent);
    uint32_t index = cxp_flow_at(flow, note->addr);
    bool is_nop = index != CXP_NO_INSTRUCTION && flow->instructions[index].is_inert;
    return (Marker){note, flow, is_nop ? index : CXP_NO_INSTRUCTION, g_array_new(false, false, sizeof(CxpGuard))};
}

static void add_miss(CxpFindings *findings, const CxpSdtNote *note, const char *obstacle)
{
    cxp_findings_miss(findings, (CxpMiss){.addr = note->addr, .provider = note->provider, .marker = note->name}, "%s",
                      obstacle);
}

static CxpSite site_of(const CxpSdtNote *note, uint64_t addr)
{
    CxpSite site = cxp_site_meant(CXP_SITE_MARKER, NULL, addr);
    site.provider = note->provider;
    site.marker = note->name;
    site.marker_arguments = note->arguments;
    return site;
}

static void add_at_nop(CxpFindings *findings, const Marker *marker, uint64_t semaphore_offset, uint64_t to_raise)
{
    CxpSite site = site_of(marker->note, marker->note->addr);
    site.semaphore_offset = semaphore_offset;
    site.semaphore_to_raise = to_raise;
    if (!cxp_place(findings, marker->flow, marker->nop, site))
        add_miss(findings, marker->note, "neither its nop nor a neighbour can be probed");
}

static void add_at_guards(CxpFindings *findings, const Marker *marker)
{
    const CxpInstruction *all = marker->flow->instructions;
    for (guint i = 0; i < marker->guards->len; i++) {
        const CxpGuard *guard = &g_array_index(marker->guards, CxpGuard, i);
        CxpSite site = site_of(marker->note, all[guard->branch].addr);
        site.guarded = (CxpRange){all[guard->first].addr, marker->note->addr};
        cxp_findings_add(findings, marker->flow, guard->branch, site);
    }
}

/* Those of all @markers in the function of @flow. */
static GArray *guards_in(const GArray *markers, const CxpFlow *flow)
{
    GArray *guards = g_array_new(false, false, sizeof(CxpGuard));
    for (guint i = 0; i < markers->len; i++) {
        const Marker *marker = &g_array_index(markers, Marker, i);
        if (marker->flow->instructions->addr == flow->instructions->addr)
            g_array_append_vals(guards, marker->guards->data, marker->guards->len);
    }
    return guards;
}

/* True if the markers' guards are all that reads their semaphore: a test in a caller would keep the program from them.
 * With @only_moves, they must also leave the arguments within reach. */
static bool find_guards(const GArray *markers, const GArray *references, bool only_moves)
{
    const Marker *all = (const Marker *)markers->data;
    guint count = 0;
    for (const Marker *marker = all; marker < all + markers->len; marker++) {
        if (!cxp_semaphore_find_guards(marker->flow, marker->nop, references, marker->guards))
            return false;
        for (guint i = 0; i < marker->guards->len; i++, count++)
            if (only_moves && !g_array_index(marker->guards, CxpGuard, i).only_moves)
                return false;
    }
    for (const Marker *marker = all; marker < all + markers->len; marker++) {
        g_autoptr(GArray) guards = guards_in(markers, marker->flow);
        if (!cxp_guards_are_independent(marker->flow, guards))
            return false;
    }
    return count == references->len;
}

static const char *obstacle_of(CxpSemaphoreKind kind)
{
    switch (kind) {
    case CXP_SEMAPHORE_SHADOWED:
        return "its semaphore's page is mapped twice, and the kernel would raise the copy that the program does not "
               "read. Use `cxxprobe trace` with -p or a command, or link with -z separate-loadable-segments";
    case CXP_SEMAPHORE_ZERO_FILLED:
        return "its semaphore is not among the file's data, so the kernel cannot raise it. Use `cxxprobe trace` with "
               "-p or a command, or define the semaphore in the section .probes";
    default:
        return "its semaphore is not in writable memory";
    }
}

/* @markers are all that have one semaphore, or none. */
static void add_markers(CxpFindings *findings, const GArray *markers)
{
    const Marker *all = (const Marker *)markers->data;
    uint64_t addr = all->note->semaphore_addr, offset = 0;
    CxpSemaphoreKind kind = addr ? cxp_semaphore_kind(findings->binary, addr, &offset) : CXP_SEMAPHORE_RAISABLE;
    bool is_beyond_kernel = kind == CXP_SEMAPHORE_SHADOWED || kind == CXP_SEMAPHORE_ZERO_FILLED;
    bool caller_can = is_beyond_kernel && findings->options->raises_semaphores;
    bool can_be_followed =
        is_beyond_kernel && cxp_unwind_info_extent(findings->binary, all->note->addr, &(CxpRange){0});
    g_autoptr(GArray) references =
        can_be_followed ? cxp_semaphore_references(findings->binary, findings->arch, addr) : NULL;
    bool has_guards = references && find_guards(markers, references, caller_can);
    for (const Marker *marker = all; marker < all + markers->len; marker++) {
        if (kind == CXP_SEMAPHORE_RAISABLE || (references && references->len == 0))
            add_at_nop(findings, marker, offset, 0);
        else if (has_guards)
            add_at_guards(findings, marker);
        else if (caller_can)
            add_at_nop(findings, marker, 0, addr);
        else
            add_miss(findings, marker->note, obstacle_of(kind));
    }
}

static void add_notes(CxpFindings *findings, const CxpSdtNote *notes, size_t count)
{
    g_autoptr(GArray) markers = g_array_new(false, false, sizeof(Marker));
    g_array_set_clear_func(markers, marker_clear);
    for (const CxpSdtNote *note = notes; note < notes + count; note++) {
        Marker marker = decode_marker(findings, note);
        g_array_append_val(markers, marker);
        if (marker.nop == CXP_NO_INSTRUCTION) {
            add_miss(findings, note, "its note does not point at a nop");
            g_array_set_size(markers, markers->len - 1);
        }
    }
    if (markers->len)
        add_markers(findings, markers);
}

static int by_semaphore(const void *a, const void *b)
{
    return cxp_compare(((const CxpSdtNote *)a)->semaphore_addr, ((const CxpSdtNote *)b)->semaphore_addr);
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
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(CxpSdtNote));
    for (guint i = 0; i < notes->len; i++) {
        const CxpSdtNote *note = &g_array_index(notes, CxpSdtNote, i);
        if (!cxp_glob_matches(spec->marker, note->name) ||
            (spec->provider && !cxp_glob_matches(spec->provider, note->provider)))
            continue;
        if (cxp_binary_is_code(findings->binary, note->addr))
            g_array_append_vals(wanted, note, 1);
        else
            cxp_note(cxp_program_listener(findings->program), CXXPROBE_NOTE_TRACE,
                     "Skipped a site of %s:%s: the linker dropped its code", note->provider, note->name);
    }
    g_array_sort(wanted, by_semaphore);
    const CxpSdtNote *all = (const CxpSdtNote *)wanted->data;
    for (guint first = 0, end = 1; first < wanted->len; first = end++) {
        while (end < wanted->len && all[first].semaphore_addr && by_semaphore(&all[first], &all[end]) == 0)
            end++;
        add_notes(findings, &all[first], end - first);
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
            cxp_semaphore_kind(binary, note->semaphore_addr, &found) == CXP_SEMAPHORE_RAISABLE && found == file_offset)
            return true;
    }
    return cxp_fail(error, CXXPROBE_ERROR_INVALID, "no marker there has a semaphore at offset 0x%" PRIx64, file_offset);
}
