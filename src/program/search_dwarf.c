/* The instances that the DWARF tells of. */
#include "base/note.h"
#include "dwarf/die.h"
#include "dwarf/scope.h"
#include "dwarf/type_name.h"
#include "name/demangle.h"
#include "name/qualified.h"
#include "name/symbol.h"
#include "name/variant.h"
#include "program/frames.h"
#include "program/search.h"
#include <dwarf.h>
#include <inttypes.h>

bool cxp_search_caller(const CxpSearch *self, const CxpInstance *instance, Dwarf_Die *caller)
{
    *caller = instance->die;
    while (cxp_scope_parent_within(self->dwarf, &instance->host_die, caller, caller))
        if (dwarf_tag(caller) == DW_TAG_subprogram || dwarf_tag(caller) == DW_TAG_inlined_subroutine)
            return true;
    return false;
}

/* GCC splits a function and may inline the part again. That "call" has no place of its own in the source, so it gets
 * the function's, which no recursive call has. */
static bool is_inlined_back(const CxpSearch *self, CxpInstance *copy)
{
    CxpPosition called = copy->called_at;
    if (called.line && called.line != cxp_die_number(self->dwarf, &copy->die, DW_AT_decl_line, 0))
        return false;
    if (called.column && called.column != cxp_die_number(self->dwarf, &copy->die, DW_AT_decl_column, 0))
        return false;
    /* Clang gives no column for a declaration, and splits nothing. */
    Dwarf_Die caller;
    return cxp_search_caller(self, copy, &caller) && cxp_function_of_die(self->program, &caller) == copy->function &&
           copy->function->name[0] != '~';
}

/* That of the symbol that makes the least of a special case: a part may be folded with a whole function. */
static CxpSymbolRole role_at(const CxpSearch *self, uint64_t entry)
{
    g_autoptr(GPtrArray) names = cxp_symbols_starting_at(self->symbols, entry);
    CxpSymbolRole least = names->len ? CXP_ROLE_COLD : CXP_ROLE_PLAIN;
    for (guint i = 0; i < names->len; i++) {
        CxpSymbolRole role = cxp_symbol_role(((const CxpSymbol *)names->pdata[i])->name);
        least = MIN(least, role);
    }
    return least;
}

/* A linker points the DWARF of a duplicate that it dropped at the copy that it kept, which came first. */
static bool is_duplicate(const CxpSearch *self, const CxpInstance *instance, CxpUnit *unit)
{
    const CxpUnit *first = g_hash_table_lookup(self->hosts, cxp_search_key(instance->host_entry));
    if (!first)
        g_hash_table_insert(self->hosts, cxp_search_key(instance->host_entry), unit);
    return first && first != unit;
}

/* GCC gives the functions that resume and destroy a coroutine its name, and inlines the first resumption. */
static bool takes_coroutine_frame(const CxpSearch *self, CxpInstance *copy)
{
    Dwarf_Die origin, parameter;
    return !copy->function->declared.line && cxp_die_origin(self->dwarf, &copy->die, &origin) &&
           dwarf_child(&origin, &parameter) == 0 && g_strcmp0(cxp_die_name(self->dwarf, &parameter), "frame_ptr") == 0;
}

static void add_instance(CxpSearch *self, CxpInstance *taken)
{
    g_autoptr(CxpInstance) instance = taken;
    bool is_inlined = instance->kind == CXP_INSTANCE_INLINED;
    CxpSymbolRole role = is_inlined ? CXP_ROLE_PLAIN : role_at(self, instance->entry);
    if (role == CXP_ROLE_THUNK || role == CXP_ROLE_RESOLVER || role == CXP_ROLE_COLD)
        return; /* their symbols decide */
    if (!is_inlined && !g_hash_table_add(self->bodies, cxp_search_key(instance->entry)))
        return;
    if (is_inlined ? is_inlined_back(self, instance) || takes_coroutine_frame(self, instance) : role == CXP_ROLE_PART) {
        cxp_search_skip(self, instance->function, instance->entry, "it is a part, and the call is counted at the head");
        g_ptr_array_add(self->matches->parts, g_steal_pointer(&instance));
    } else {
        g_ptr_array_add(self->matches->instances, g_steal_pointer(&instance));
    }
}

static bool add_body(CxpSearch *self, const CxpRecord *record, const CxpIndexBody *body, bool *has_code, GError **error)
{
    Dwarf_Die die, host;
    if (!cxp_dwarf_die(self->dwarf, record->unit, body->die_offset, &die, error) ||
        !cxp_dwarf_die(self->dwarf, record->unit, body->host_offset, &host, error))
        return false;
    const char *why_not = NULL;
    g_autoptr(CxpInstance) instance = cxp_instance_of_die(self->program, &die, &host, &why_not);
    if (instance && is_duplicate(self, instance, record->unit))
        why_not = "the linker kept another unit's copy";
    if (why_not) {
        cxp_note(cxp_program_listener(self->program), CXXPROBE_NOTE_TRACE, "Skipped %s [%" PRIx64 "]: %s",
                 record->name ? record->name : record->linkage, record->unit->offset + body->die_offset, why_not);
        return true;
    }
    *has_code = true;
    add_instance(self, g_steal_pointer(&instance));
    return true;
}

static bool record_die(const CxpSearch *self, const CxpRecord *record, Dwarf_Die *die, GError **error)
{
    return cxp_dwarf_die(self->dwarf, record->unit, record->die_offset, die, error);
}

static bool is_in_source(const CxpSearch *self, Dwarf_Die *die)
{
    const char *file = cxp_lines_declared_at(cxp_program_lines(self->program), die).file;
    return file && cxp_source_matches(file, self->source);
}

static bool check_addresses(CxpSearch *self, const CxpRecord *record, GError **error)
{
    for (uint32_t at = record->last_body, host = 0; at != CXP_NO_BODY; at = record->bodies[at].previous) {
        const CxpIndexBody *body = &record->bodies[at];
        if (!cxp_range_reader_check(&self->ranges, record->unit, body->die_offset, error) ||
            (body->host_offset != host &&
             !cxp_range_reader_check(&self->ranges, record->unit, body->host_offset, error)))
            return false;
        host = body->host_offset;
    }
    return true;
}

static bool add_record(CxpSearch *self, const CxpRecord *record, GError **error)
{
    if (!g_hash_table_add(self->taken, (gpointer)(cxp_unit_bytes(record->unit).data + record->die_offset)))
        return true;
    Dwarf_Die die;
    if (self->source && (!record_die(self, record, &die, error) ||
                         !cxp_lines_table(cxp_program_lines(self->program), record->unit, error)))
        return false;
    if (self->source && !is_in_source(self, &die)) {
        self->matches->other_source++;
        return true;
    }
    const CxxprobeListener *listener = cxp_program_listener(self->program);
    const char *name = record->name ? record->name : record->linkage;
    uint64_t offset = record->unit->offset + record->die_offset;
    cxp_note(listener, CXXPROBE_NOTE_TRACE, "Matched function: %s [%" PRIx64 "]", name, offset);
    if (!check_addresses(self, record, error))
        return false;
    bool has_code = false;
    for (uint32_t at = record->last_body; at != CXP_NO_BODY; at = record->bodies[at].previous)
        if (!add_body(self, record, &record->bodies[at], &has_code, error))
            return false;
    if (record->last_body == CXP_NO_BODY)
        cxp_note(listener, CXXPROBE_NOTE_TRACE, "Skipped %s [%" PRIx64 "]: it has no instance", name, offset);
    self->matches->without_code += !has_code;
    return true;
}

/* Mangled names do not say which namespaces are inline. */
static bool matches_past_inline_namespaces(const CxpSearch *self, const char *name, Dwarf_Die *die)
{
    g_autofree const char **namespaces = cxp_scope_inline_namespaces(self->dwarf, die);
    return namespaces[0] && cxp_pattern_matches_inline(self->query->pattern, name, namespaces);
}

/* Walking up the scopes is dear, so first try as if they all were. */
static bool could_match_past_inline_namespaces(const CxpPattern *pattern, const char *linkage)
{
    if (!cxp_pattern_may_match_symbol(pattern, linkage))
        return false;
    g_autofree char *qualified = cxp_demangle_or_copy(linkage, CXP_NAME_SHORT);
    g_autofree char *bare = cxp_name_without_templates(qualified);
    g_auto(GStrv) scopes = g_strsplit(bare, "::", -1);
    return cxp_pattern_matches_inline(pattern, linkage, (const char *const *)scopes);
}

static bool test_record(const CxpSearch *self, const CxpRecord *record, bool *matches, GError **error)
{
    const CxpPattern *pattern = self->query->pattern;
    bool is_mangled = record->linkage && cxp_symbol_is_mangled(record->linkage);
    *matches = (record->name && cxp_pattern_matches_name(pattern, record->name)) ||
               (record->linkage && cxp_pattern_matches_symbol(pattern, record->linkage));
    if (*matches || (!record->name && !is_mangled) ||
        (is_mangled && !could_match_past_inline_namespaces(pattern, record->linkage)))
        return true;
    Dwarf_Die die;
    if (!record_die(self, record, &die, error))
        return false;
    const char *name = is_mangled ? record->linkage : cxp_function_of_die(self->program, &die)->signature;
    *matches = (!is_mangled && cxp_pattern_matches_signature(pattern, name)) ||
               matches_past_inline_namespaces(self, name, &die);
    return true;
}

/* With typedefs and enumerators, a C function with its parameters, and Rust's {impl#0}. */
static bool test_record_as_written(const CxpSearch *self, const CxpRecord *record, bool *matches, GError **error)
{
    bool is_rust = record->linkage && cxp_symbol_is_mangled(record->linkage) && cxp_symbol_is_rust(record->linkage);
    if (!is_rust && !cxp_pattern_has_brackets(self->query->pattern))
        return true;
    Dwarf_Die die;
    if (!record_die(self, record, &die, error))
        return false;
    g_autofree char *name = cxp_scope_qualified_name(self->dwarf, &die);
    g_autofree char *parameters = cxp_type_written_parameter_list(self->dwarf, &die);
    g_autofree char *signature = g_strconcat(name, parameters, NULL);
    *matches = cxp_pattern_matches_signature(self->query->pattern, signature) ||
               matches_past_inline_namespaces(self, signature, &die);
    return true;
}

typedef bool (*RecordTest)(const CxpSearch *self, const CxpRecord *record, bool *matches, GError **error);

static bool add_matching(CxpSearch *self, const GArray *records, RecordTest test, GError **error)
{
    /* The linker merges strings, so one function has one pointer for its linkage name in all units. */
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < records->len; i++) {
        const CxpRecord *record = &g_array_index(records, CxpRecord, i);
        gpointer verdict = NULL;
        bool matches = false;
        if (g_hash_table_lookup_extended(verdicts, record->linkage, NULL, &verdict))
            matches = verdict != NULL;
        else if (!test(self, record, &matches, error))
            return false;
        else if (record->linkage && cxp_symbol_is_mangled(record->linkage))
            g_hash_table_insert(verdicts, (gpointer)record->linkage, matches ? self : NULL);
        if (matches && !add_record(self, record, error))
            return false;
    }
    return true;
}

bool cxp_search_add_by_name(CxpSearch *self, GError **error)
{
    const GArray *records = cxp_catalog_for_pattern(self->program, self->query->pattern, error);
    return records && add_matching(self, records, test_record, error);
}

static bool is_constructor(const char *symbol)
{
    return symbol && cxp_symbol_variant(symbol) != CXP_NO_VARIANT;
}

/* Whether the pattern's last word names a class, as a base's constructor would show: its own, or an imported one. */
static bool ends_in_class(const CxpSearch *self, const GArray *namesakes)
{
    for (guint i = 0; i < namesakes->len; i++)
        if (is_constructor(g_array_index(namesakes, CxpRecord, i).linkage))
            return true;
    g_autofree char *name = cxp_demangle_or_copy(cxp_pattern_text(self->query->pattern), CXP_NAME_SHORT);
    g_autofree char *word = cxp_name_last_part(name);
    g_autofree char *mangled = g_strdup_printf("%zu%sC", strlen(word), word);
    g_autoptr(GPtrArray) symbols = cxp_symbols_containing(self->symbols, mangled);
    return symbols->len > 0;
}

/* The demangler calls a constructor that is inherited Derived::Base, and GCC's DWARF Derived. A second key may cost a
 * second scan, so it is tried only where there is a sign of one. */
static bool add_inherited(CxpSearch *self, const GArray *namesakes, GError **error)
{
    uint32_t key = 0;
    if (!cxp_pattern_class_key(self->query->pattern, &key))
        return true;
    bool is_likely = !self->matches->instances->len && ends_in_class(self, namesakes);
    for (guint i = 0; i < self->named_symbols->len; i++)
        is_likely |= cxp_symbol_is_inherited(((const CxpSymbol *)self->named_symbols->pdata[i])->name);
    if (!is_likely)
        return true;
    const GArray *records = cxp_catalog_with_key(self->program, key, error);
    return records && add_matching(self, records, test_record, error);
}

bool cxp_search_add_by_other_spellings(CxpSearch *self, GError **error)
{
    if (self->version || cxp_pattern_is_glob(self->query->pattern))
        return true;
    const GArray *namesakes = cxp_catalog_for_pattern(self->program, self->query->pattern, error);
    /* Walking the scopes of every namesake is the last resort. */
    return namesakes &&
           (self->matches->instances->len || add_matching(self, namesakes, test_record_as_written, error)) &&
           add_inherited(self, namesakes, error);
}

bool cxp_search_add_function(CxpSearch *self, const CxpFunction *function, GError **error)
{
    const GArray *records = cxp_catalog_with_key(self->program, cxp_name_key(function->name), error);
    if (!records)
        return false;
    for (guint i = 0; i < records->len; i++) {
        const CxpRecord *record = &g_array_index(records, CxpRecord, i);
        /* Spares most of them a visit to their DIE. Variants of a constructor differ in one digit. */
        if (!record->linkage != !function->linkage ||
            (record->linkage && strlen(record->linkage) != strlen(function->linkage)))
            continue;
        Dwarf_Die die;
        if (!record_die(self, record, &die, error) ||
            (cxp_function_of_die(self->program, &die) == function && !add_record(self, record, error)))
            return false;
    }
    return true;
}

bool cxp_search_body_at(CxpSearch *self, uint64_t entry, CxpInstance **instance, GError **error)
{
    *instance = NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GArray) dies = cxp_frames_dies_at(self->program, entry, &cause);
    /* A unit without its .dwo has been warned of, and its symbols still answer. */
    if (!dies && cause->code != CXXPROBE_ERROR_ABSENT) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (!dies || !dies->len)
        return true;
    const char *why_not = NULL;
    *instance = cxp_instance_of_die(self->program, (Dwarf_Die *)dies->data, (Dwarf_Die *)dies->data, &why_not);
    if (*instance && (*instance)->entry != entry)
        g_clear_pointer(instance, cxp_instance_free);
    return true;
}
