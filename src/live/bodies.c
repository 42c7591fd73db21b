#include "live/bodies.h"
#include "base/error.h"
#include "base/note.h"
#include "elf/libraries.h"
#include "elf/root.h"
#include "name/demangle.h"
#include "name/glob.h"
#include "samples/stubs.h"
#include <inttypes.h>

/* How many tail calls in a row are followed. */
#define MAX_JUMPS 8

typedef struct Body {
    CxpProgram *program;
    CxpSites *exits;
    unsigned jumps; /* that lead to it from a function that is traced */
} Body;

struct CxpBodies {
    const CxxprobeTraceOptions *options;
    CxpAgenda *agenda;
    GArray *all;           /* Body, by its number less 1 */
    GHashTable *by_entry;  /* the number, by program and address */
    GHashTable *libraries; /* by path, the CxpProgram that was opened for a jump into it */
    GPtrArray *sites;      /* CxpSites that watches point into */
};

CxpBodies *cxp_bodies_new(const CxxprobeTraceOptions *options, CxpAgenda *agenda)
{
    CxpBodies *self = g_new(CxpBodies, 1);
    *self = (CxpBodies){
        options,
        agenda,
        g_array_new(false, false, sizeof(Body)),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)cxp_program_free),
        g_ptr_array_new_with_free_func((GDestroyNotify)cxp_sites_free),
    };
    return self;
}

void cxp_bodies_free(CxpBodies *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->sites);
    g_hash_table_unref(self->libraries);
    g_hash_table_unref(self->by_entry);
    g_array_unref(self->all);
    g_free(self);
}

/* The exits; or, with @uretprobe, the sites that run once at the very start of each call. */
static CxpSites *find_sites(CxpBodies *self, CxpProgram *program, uint64_t addr, bool uretprobe, GError **error)
{
    CxpSiteOptions options = {
        .uretprobe = uretprobe, .exits_only = !uretprobe, .tests_flags = true, .prefer_cheap = true};
    CxpSites *sites = cxp_sites_find_exits(program, addr, &options, error);
    if (sites)
        g_ptr_array_add(self->sites, sites);
    return sites;
}

static char *key_of(const CxpProgram *program, uint64_t addr)
{
    return g_strdup_printf("%p %" PRIx64, (const void *)program, addr);
}

static uint32_t known_body(const CxpBodies *self, const CxpProgram *program, uint64_t addr)
{
    g_autofree char *key = key_of(program, addr);
    return GPOINTER_TO_UINT(g_hash_table_lookup(self->by_entry, key));
}

static uint32_t add_body(CxpBodies *self, CxpProgram *program, uint64_t addr, unsigned jumps, GError **error)
{
    Body body = {program, find_sites(self, program, addr, self->options->uretprobe, error), jumps};
    if (!body.exits)
        return CXP_UNTIMED;
    g_array_append_val(self->all, body);
    g_hash_table_insert(self->by_entry, key_of(program, addr), GUINT_TO_POINTER(self->all->len));
    return self->all->len;
}

static bool moves_stack_pointer(const CxpSite *site)
{
    return site->changed_registers & CXP_REGISTER_BIT(cxp_host_arch()->stack_pointer);
}

static void watch_entry(CxpBodies *self, CxpProgram *program, const CxpSite *site, uint32_t body)
{
    cxp_agenda_add(self->agenda, (CxpWatch){CXP_WATCH_ENTER, program, site, .body = body}, NULL);
}

uint32_t cxp_bodies_add(CxpBodies *self, CxpProgram *program, const CxpSite *entry, GError **error)
{
    const CxpInstance *instance = entry->instance;
    if (instance->kind == CXP_INSTANCE_INLINED) {
        cxp_error_set(error, CXXPROBE_ERROR_UNSUPPORTED, "It is inlined into %s, and an inlined copy has no exit.",
                      instance->host->name);
        return CXP_UNTIMED;
    }
    if (entry->addr != instance->entry &&
        (moves_stack_pointer(entry) || !find_sites(self, program, instance->entry, true, NULL))) {
        cxp_error_set(error, CXXPROBE_ERROR_UNSUPPORTED, "No instruction at its very start runs once for each call.");
        return CXP_UNTIMED;
    }
    uint32_t body = known_body(self, program, instance->entry);
    if (body == CXP_UNTIMED)
        body = add_body(self, program, instance->entry, 0, error);
    if (body != CXP_UNTIMED)
        watch_entry(self, program, entry, body);
    return body;
}

/* Tail calls */

static uint32_t follow_to(CxpBodies *self, CxpProgram *program, uint64_t addr, unsigned jumps)
{
    uint32_t body = known_body(self, program, addr);
    if (body != CXP_UNTIMED || jumps > MAX_JUMPS)
        return body;
    const CxpSites *starts = find_sites(self, program, addr, true, NULL);
    if (!starts || moves_stack_pointer(&g_array_index(starts->sites, CxpSite, 0)))
        return CXP_UNTIMED;
    body = add_body(self, program, addr, jumps, NULL);
    for (guint i = 0; body != CXP_UNTIMED && i < starts->sites->len; i++)
        watch_entry(self, program, &g_array_index(starts->sites, CxpSite, i), body);
    return body;
}

/* Probes on the allocator and on locks would slow down all that the program does, and any other program that has the
 * same library. So those are not followed. But destructors leave many a function to end by freeing or unlocking, and
 * that seldom takes as long as a probe's hit: the time is taken at the jump. */
static const char *const RELEASES[] = {"free", "_Zd[al]Pv*", "pthread_*_unlock", NULL};
static const char *const ACQUISITIONS[] = {"malloc", "calloc", "realloc", "_Zn[aw]m*", "pthread_mutex_*lock", NULL};

static bool is_among(const char *symbol, const char *const *globs)
{
    while (*globs && !cxp_glob_matches(*globs, symbol))
        globs++;
    return *globs;
}

static const CxpSymbol *find_export(CxpProgram *program, const char *name)
{
    CxpSymbols *symbols = cxp_binary_symbols(cxp_program_binary(program), NULL);
    g_autoptr(GPtrArray) found = symbols ? cxp_symbols_containing(symbols, name) : NULL;
    for (guint i = 0; found && i < found->len; i++) {
        const CxpSymbol *symbol = found->pdata[i];
        if (symbol->kind != CXP_SYMBOL_IMPORT && !symbol->is_local && !symbol->is_old_version &&
            g_str_equal(symbol->name, name))
            return symbol;
    }
    return NULL;
}

static CxpProgram *open_library_with(CxpBodies *self, const CxpBinary *user, const char *name)
{
    CxxprobeProgramOptions options = *cxp_binary_options(user);
    options.debug_file = NULL;
    g_autofree char *own_path = cxp_libraries_find_definition(user, name);
    g_autofree char *path = own_path ? cxp_root_join(options.root, own_path) : NULL;
    CxpProgram *library = path ? g_hash_table_lookup(self->libraries, path) : NULL;
    if (path && !library && (library = cxp_program_open(path, &options, NULL)))
        g_hash_table_insert(self->libraries, g_steal_pointer(&path), library);
    return library;
}

/* As the dynamic linker would find it. If that is wrong, the body is never entered, and the call is not timed. */
static CxpProgram *find_definer(CxpBodies *self, CxpProgram *user, const char *name)
{
    for (CxpProgram *const *program = self->options->programs; *program; program++)
        if (find_export(*program, name))
            return *program;
    return find_export(user, name) ? user : open_library_with(self, cxp_program_binary(user), name);
}

static void *find_stubs(CxpProgram *program)
{
    return cxp_stubs_find(cxp_program_binary(program));
}

static uint32_t follow_import(CxpBodies *self, const Body *from, const char *import)
{
    CxpProgram *definer = find_definer(self, from->program, import);
    const CxpSymbol *symbol = definer ? find_export(definer, import) : NULL;
    if (!symbol || symbol->kind != CXP_SYMBOL_FUNCTION)
        return CXP_UNTIMED;
    guint known = self->all->len;
    uint32_t body = follow_to(self, definer, symbol->addr, from->jumps + 1);
    if (body > known) {
        g_autofree char *name = cxp_demangle_or_copy(symbol->name, CXP_NAME_SHORT);
        cxp_note(&self->options->listener, definer == from->program ? CXXPROBE_NOTE_TRACE : CXXPROBE_NOTE_INFO,
                 "Also probing %s in %s, where a tail call goes on.", name,
                 cxp_binary_own_path(cxp_program_binary(definer)));
    }
    return body;
}

static void follow_jump(CxpBodies *self, const Body *from, CxpWatch *watch)
{
    uint64_t target = watch->site->tail_target;
    watch->role = CXP_WATCH_JUMP;
    if (cxp_binary_is_code(cxp_program_binary(from->program), target)) {
        watch->next_body = follow_to(self, from->program, target, from->jumps + 1);
        return;
    }
    const CxpSpan *stub =
        cxp_spans_at(cxp_program_attachment(from->program, find_stubs, (GDestroyNotify)cxp_spans_free), target);
    if (stub && is_among(stub->owner, RELEASES))
        watch->role = CXP_WATCH_RELEASE;
    else if (stub && !is_among(stub->owner, ACQUISITIONS))
        watch->next_body = follow_import(self, from, stub->owner);
}

void cxp_bodies_follow(CxpBodies *self)
{
    for (uint32_t number = 1; number <= self->all->len; number++) {
        Body body = g_array_index(self->all, Body, number - 1);
        for (guint i = 0; i < body.exits->sites->len; i++) {
            const CxpSite *site = &g_array_index(body.exits->sites, CxpSite, i);
            CxpWatch watch = {CXP_WATCH_RETURN, body.program, site, site->kind == CXP_SITE_URETPROBE, .body = number};
            if (site->kind == CXP_SITE_TAIL_CALL)
                follow_jump(self, &body, &watch);
            cxp_agenda_add(self->agenda, watch, NULL);
        }
    }
}
