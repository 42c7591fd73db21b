#include "tracefs/foreign.h"
#include "name/qualified.h"
#include "program/find.h"
#include "program/frames.h"
#include "tracefs/listing.h"
#include <inttypes.h>

static void set_place(CxpEvents *listed, CxxprobeSite *site, char sign, uint64_t distance)
{
    g_autofree char *place = g_strdup_printf("%c%" PRIu64, sign, distance);
    if (distance && !*site->place)
        site->place = cxp_events_keep(listed, place);
}

static void describe_by_symbol(CxpEvents *listed, CxpProgram *program, CxxprobeSite *site, const CxxprobeSymbol *symbol)
{
    g_autofree char *name = cxp_name_last_part(cxp_frames_symbol_name(program, symbol, CXXPROBE_NAME_QUALIFIED));
    site->function = cxp_events_keep(listed, name);
    site->signature = cxp_events_keep(listed, cxp_frames_symbol_name(program, symbol, CXXPROBE_NAME_SIGNATURE));
    set_place(listed, site, '+', site->address - symbol->address);
}

static void describe_by_dwarf(CxpEvents *listed, CxpProgram *program, CxxprobeSite *site, const CxxprobeFrames *frames,
                              GArray *dies)
{
    const CxxprobeSymbol *real = frames->frames[frames->count - 1].symbol;
    /* At a function's entry the probe is on that function, whatever is inlined there. */
    bool at_entry = real && real->address == site->address;
    guint depth = at_entry ? 0 : dies->len - 1;
    const CxpFunction *function = cxp_function_of_die(program, &g_array_index(dies, Dwarf_Die, depth));
    site->function = cxp_events_keep(listed, function->name);
    site->signature = cxp_events_keep(listed, function->signature);
    site->source = cxp_events_keep(listed, at_entry ? function->declared.file : frames->frames[0].file);
    site->line = at_entry ? function->declared.line : frames->frames[0].line;
    if (function->declared.line && site->line > function->declared.line &&
        !g_strcmp0(site->source, function->declared.file))
        set_place(listed, site, ':', site->line - function->declared.line);
    if (depth && frames->count > 1) {
        site->host =
            cxp_events_keep(listed, cxp_function_of_die(program, &g_array_index(dies, Dwarf_Die, 0))->signature);
        site->call_source = cxp_events_keep(listed, frames->frames[1].file);
        site->call_line = frames->frames[1].line;
    }
}

static void describe_site(CxpEvents *listed, CxpProgram *program, CxxprobeSite *site)
{
    if (!cxp_binary_address_of(cxp_program_binary(program), site->file_offset, &site->address))
        return;
    const CxxprobeFrames *frames = cxp_frames_at(program, site->address, NULL);
    if (!frames || !frames->count)
        return;
    g_autoptr(GArray) dies = cxp_frames_dies_at(program, site->address, NULL);
    const CxxprobeSymbol *real = frames->frames[frames->count - 1].symbol;
    if (dies && dies->len)
        describe_by_dwarf(listed, program, site, frames, dies);
    else if (real)
        describe_by_symbol(listed, program, site, real);
}

static void describe_file(CxpEvents *listed, const char *path, const GPtrArray *sites,
                          const CxxprobeProgramOptions *options)
{
    g_autoptr(CxpProgram) program = cxp_listing_path_is_usable(path) ? cxp_program_open(path, options, NULL) : NULL;
    if (!program)
        return;
    g_autofree uint64_t *addrs = g_new0(uint64_t, sites->len);
    for (guint i = 0; i < sites->len; i++)
        cxp_binary_address_of(cxp_program_binary(program), ((const CxxprobeSite *)sites->pdata[i])->file_offset,
                              &addrs[i]);
    cxp_frames_prepare(program, addrs, sites->len, NULL);
    for (guint i = 0; i < sites->len; i++) {
        CxxprobeSite *site = sites->pdata[i], described = *site;
        describe_site(listed, program, &described);
        if (cxp_binary_check_whole(cxp_program_binary(program), NULL))
            *site = described;
    }
}

void cxp_foreign_describe(CxpEvents *listed, const CxxprobeProgramOptions *options)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GHashTable) by_file = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < listed->events->len; i++) {
        const CxpEvent *event = listed->events->pdata[i];
        for (guint j = 0; j < event->sites->len && !event->shown.spec; j++) {
            CxxprobeSite *site = &g_array_index(event->sites, CxxprobeSite, j);
            CxpEventFile *file = cxp_site_file(site);
            if (!g_hash_table_contains(by_file, file)) {
                g_hash_table_insert(by_file, file, g_ptr_array_new());
                g_ptr_array_add(files, file);
            }
            g_ptr_array_add(g_hash_table_lookup(by_file, file), site);
        }
    }
    for (guint i = 0; i < files->len; i++) {
        const CxpEventFile *file = files->pdata[i];
        describe_file(listed, file->shown.path, g_hash_table_lookup(by_file, file), options);
    }
}
