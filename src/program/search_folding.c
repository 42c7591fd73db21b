/* Linkers, and GCC too, fold functions with identical code into one. A probe there fires for all of them. */
#include "base/error.h"
#include "base/note.h"
#include "dwarf/die.h"
#include "name/demangle.h"
#include "name/symbol.h"
#include "program/forwarders.h"
#include "program/search.h"
#include <dwarf.h>
#include <inttypes.h>

#define MAX_NAMES_SHOWN 5

/* Whether the definition @record shows that its function's code went into @body. */
static bool was_merged_into(const CxpSearch *self, const CxpRecord *record, const CxpInstance *body)
{
    bool had_body = false;
    for (uint32_t at = record->last_body; at != CXP_NO_BODY; at = cxp_index_body_before(record->bodies, at)) {
        const CxpIndexBody *own = &record->bodies[at];
        g_auto(CxpCode) code = {0};
        if (own->die_offset != own->host_offset ||
            !cxp_code_read(&code, &(CxpRangeReader){0}, record->unit, own->die_offset, NULL))
            continue;
        if (code.has_entry && code.entry != body->entry &&
            cxp_binary_is_code(cxp_program_binary(self->program), code.entry))
            return false;
        had_body = true;
    }
    /* A linker folds what had a body. GCC folds first, and so only within a unit, unless with LTO, whose definitions
     * are in units without code. Any other definition is of a function that was only inlined, and has a namesake. */
    return had_body || !record->unit->has_code || record->unit == cxp_dwarf_unit_of(self->dwarf, &body->die);
}

/* The assembler describes each name of a routine as a function. */
static bool is_assembly(const CxpSearch *self, Dwarf_Die *die)
{
    return cxp_raw_language(self->dwarf, cxp_raw_from_libdw(self->dwarf, die)) == CXP_LANGUAGE_ASSEMBLY;
}

static bool may_define(const CxpRecord *record, const CxpFunction *named)
{
    if (!record->linkage || !cxp_symbol_is_mangled(record->linkage))
        return named->linkage || g_strcmp0(record->linkage ? record->linkage : record->name, named->name) == 0;
    return named->linkage && strlen(record->linkage) == strlen(named->linkage);
}

/* An alias has no definition of its own. A folded function has, and it is left without code, or with the other's. */
static bool has_own_definition(CxpSearch *self, const CxpFunction *named, const CxpFunction *own,
                               const CxpInstance *body, bool *has, GError **error)
{
    const GArray *records = cxp_catalog_with_key(self->program, cxp_name_key(named->name), error);
    for (guint i = 0; records && i < records->len && !*has; i++) {
        const CxpRecord *record = &g_array_index(records, CxpRecord, i);
        Dwarf_Die die;
        if (!may_define(record, named))
            continue;
        if (!cxp_dwarf_die(self->dwarf, record->unit, record->die_offset, &die, error))
            return false;
        const CxpFunction *defined = cxp_function_of_die(self->program, &die);
        *has = defined != own && (!named->linkage || strcmp(defined->signature, named->signature) == 0) &&
               !is_assembly(self, &die) && was_merged_into(self, record, body);
    }
    return records != NULL;
}

/* Only .symver makes an old version, and it makes an alias. A weak definition that this displaces is left without code
 * just as a folded one is. */
static bool is_version_alias(const CxpSearch *self, const CxpSymbol *symbol)
{
    g_autoptr(GPtrArray) names = cxp_symbols_starting_at(self->symbols, symbol->addr);
    for (guint i = 0; i < names->len; i++) {
        const CxpSymbol *other = names->pdata[i];
        if (other->is_old_version && strcmp(other->name, symbol->name) == 0)
            return true;
    }
    return false;
}

bool cxp_search_is_folded(CxpSearch *self, const CxpSymbol *symbol, const CxpInstance *body, bool *folded,
                          GError **error)
{
    *folded = false;
    const CxpFunction *named = cxp_function_of_symbol(self->program, symbol), *own = body->function;
    /* A thunk that adjusts nothing is its target; folded thunks are never sites. */
    if (named == own || strcmp(named->signature, own->signature) == 0 ||
        cxp_symbol_role(symbol->name) == CXP_ROLE_THUNK)
        return true;
    if ((!named->linkage && strcmp(named->name, own->name) == 0) || is_version_alias(self, symbol))
        return true;
    g_autoptr(CxpInstance) described = NULL;
    if (!body->has_die && !cxp_search_body_at(self, body->entry, &described, error))
        return false;
    if (described && (strcmp(named->signature, described->function->signature) == 0 ||
                      (!named->linkage && strcmp(named->name, described->function->name) == 0)))
        *folded = !is_assembly(self, &described->die); /* the one that the DWARF has here */
    else if (body->has_die || described)
        return has_own_definition(self, named, body->function, described ? described : body, folded, error);
    else /* C has aliases on purpose, and C++ all but never. */
        *folded = named->linkage && own->linkage;
    return true;
}

/* What is left of a function that GCC folded has no DWARF of its own, unlike one whose source says to call the other.
 */
static bool is_remnant(CxpSearch *self, const CxpSymbol *forwarder, const CxpInstance *body, bool *is, GError **error)
{
    const CxpFunction *named = cxp_function_of_symbol(self->program, forwarder);
    g_autoptr(CxpInstance) described = NULL;
    if (!body->has_die || strcmp(named->signature, body->function->signature) == 0)
        return true;
    if (!has_own_definition(self, named, body->function, body, is, error) ||
        (*is && !cxp_search_body_at(self, forwarder->addr, &described, error)))
        return false;
    *is = *is && !described;
    return true;
}

/* What the pattern matches. */
typedef struct Named {
    GHashTable *symbols;
    GHashTable *signatures; /* of their functions, which take in other variants; empty until needed */
} Named;

static bool is_named(const CxpSearch *self, const Named *named, const CxpSymbol *symbol)
{
    if (g_hash_table_contains(named->symbols, symbol))
        return true;
    const GPtrArray *symbols = self->named_symbols;
    for (guint i = g_hash_table_size(named->signatures) ? symbols->len : 0; i < symbols->len; i++)
        g_hash_table_add(named->signatures,
                         (gpointer)cxp_function_of_symbol(self->program, symbols->pdata[i])->signature);
    return g_hash_table_contains(named->signatures, cxp_function_of_symbol(self->program, symbol)->signature);
}

/* The signatures of what was folded into @body, but is not among @named. If there are none, @remnants gets the
 * addresses of the named ones whose calls all go on to @body. */
static GPtrArray *find_strangers(CxpSearch *self, const CxpInstance *body, const Named *named, GHashTable *remnants,
                                 GError **error)
{
    g_autoptr(GPtrArray) strangers = g_ptr_array_new();
    g_autoptr(GPtrArray) forwarding = g_ptr_array_new();
    g_autoptr(GPtrArray) symbols = cxp_symbols_starting_at(self->symbols, body->entry);
    if (symbols->len == 1)
        g_ptr_array_set_size(symbols, 0);
    g_ptr_array_extend_and_steal(symbols, cxp_forwarders_to(self->program, body->entry));
    for (guint i = 0; i < symbols->len; i++) {
        const CxpSymbol *symbol = symbols->pdata[i];
        bool is_folded = false, is_here = symbol->addr == body->entry;
        if (is_here && g_hash_table_contains(named->symbols, symbol))
            continue;
        if (!(is_here ? cxp_search_is_folded : is_remnant)(self, symbol, body, &is_folded, error))
            return NULL;
        if (is_folded && !is_here)
            g_ptr_array_add(forwarding, cxp_search_key(symbol->addr));
        if (!is_folded || is_named(self, named, symbol))
            continue;
        const char *signature = cxp_function_of_symbol(self->program, symbol)->signature;
        if (!g_ptr_array_find(strangers, signature, NULL))
            g_ptr_array_add(strangers, (gpointer)signature);
    }
    for (guint i = 0; i < forwarding->len && !strangers->len; i++)
        g_hash_table_add(remnants, forwarding->pdata[i]);
    return g_steal_pointer(&strangers);
}

static char *describe(const CxpSearch *self, const CxpInstance *body, const GPtrArray *strangers)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s cannot be counted alone: it was folded into one piece of code with ",
                    body->function->signature);
    for (guint i = 0; i < MIN(strangers->len, MAX_NAMES_SHOWN); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", (const char *)strangers->pdata[i]);
    if (strangers->len > MAX_NAMES_SHOWN)
        g_string_append_printf(text, " and %u more", strangers->len - MAX_NAMES_SHOWN);
    uint64_t offset = 0;
    cxp_binary_offset_of(cxp_program_binary(self->program), body->entry, &offset);
    g_string_append_printf(
        text, ". To probe them together, use a glob that matches them all, or the spec 0x%" PRIx64 ".", offset);
    return g_string_free(text, false);
}

static void drop_instances(const CxpSearch *self, GHashTable *source_ids, GHashTable *remnants)
{
    GPtrArray *instances = self->matches->instances;
    for (guint i = instances->len; i-- > 0;) {
        const CxpInstance *instance = instances->pdata[i];
        bool is_remnant = !instance->has_die && g_hash_table_contains(remnants, cxp_search_key(instance->entry));
        if (is_remnant)
            cxp_search_skip(self, instance->function, instance->entry,
                            "it was folded with another function, and the call is counted there");
        if (is_remnant ||
            (g_hash_table_size(source_ids) && g_hash_table_contains(source_ids, instance->function->source_id)))
            g_ptr_array_remove_index_fast(instances, i);
    }
}

bool cxp_search_check_folding(CxpSearch *self, GError **error)
{
    GPtrArray *instances = self->matches->instances;
    g_autoptr(GHashTable) symbols = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) signatures = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < self->named_symbols->len; i++)
        g_hash_table_add(symbols, self->named_symbols->pdata[i]);
    g_autoptr(GHashTable) remnants = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) left_out = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *first_reason = NULL;
    for (guint i = 0; i < instances->len; i++) {
        const CxpInstance *body = instances->pdata[i];
        if (body->kind == CXP_INSTANCE_INLINED || g_hash_table_contains(self->implementations, body))
            continue;
        g_autoptr(GPtrArray) strangers = find_strangers(self, body, &(Named){symbols, signatures}, remnants, error);
        if (!strangers)
            return false;
        if (!strangers->len || !g_hash_table_add(left_out, (gpointer)body->function->source_id))
            continue;
        g_autofree char *reason = describe(self, body, strangers);
        if (!cxp_pattern_is_glob(self->query->pattern))
            return cxp_fail(error, CXXPROBE_ERROR_AMBIGUOUS, "%s", reason);
        cxp_note(cxp_program_listener(self->program), CXXPROBE_NOTE_WARNING, "Left out: %s", reason);
        if (!first_reason)
            first_reason = g_steal_pointer(&reason);
    }
    drop_instances(self, left_out, remnants);
    return instances->len || !first_reason || cxp_fail(error, CXXPROBE_ERROR_AMBIGUOUS, "%s", first_reason);
}
