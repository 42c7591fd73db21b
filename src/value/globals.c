#include "value/globals.h"
#include "base/error.h"
#include "dwarf/die.h"
#include "dwarf/scope.h"
#include "elf/relocations.h"
#include "name/demangle.h"
#include "value/locate.h"
#include <dwarf.h>

/* Names */

/* Without the scopes that need not be typed, and without ABI tags. */
static char *plain_name(const char *qualified)
{
    GString *name = g_string_new(qualified);
    g_string_replace(name, "(anonymous namespace)::", "", 0);
    g_string_replace(name, "[abi:cxx11]", "", 0);
    g_string_replace(name, " ", "", 0);
    return g_string_free(name, false);
}

char *cxp_global_name(CxpDwarf *dwarf, Dwarf_Die *die)
{
    g_autofree char *qualified = cxp_scope_qualified_name(dwarf, die);
    return plain_name(qualified);
}

static const char *last_part(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

/* How well @qualified answers to @typed in a function named @function. C++ looks from the innermost scope out. 1 is
 * for a match that C++ would not find, and 0 for none. */
static size_t closeness(const char *qualified, const char *typed, const char *function)
{
    if (g_str_has_prefix(typed, "::"))
        return g_str_equal(qualified, typed + 2) ? 2 : 0;
    if (!g_str_has_suffix(qualified, typed))
        return 0;
    size_t scopes = strlen(qualified) - strlen(typed);
    if (scopes && qualified[scopes - 1] != ':')
        return 0;
    return strncmp(qualified, function, scopes) == 0 ? 2 + scopes : 1;
}

/* Symbols */

static void *read_relocations(CxpProgram *program)
{
    return cxp_relocations_new(cxp_binary_file(cxp_program_binary(program)));
}

static const CxpRelocations *relocations_of(CxpProgram *program)
{
    return cxp_program_attachment(program, read_relocations, (GDestroyNotify)cxp_relocations_free);
}

static CxpFormula *address_in_slot(uint64_t slot)
{
    return cxp_formula_load(cxp_formula_new(CXP_OP_ADDRESS, slot), sizeof(uint64_t));
}

/* An executable that uses a library's variable has its own copy, which the library then uses too. Only the GOT tells.
 */
static CxpFormula *address_when_running(CxpProgram *program, uint64_t addr)
{
    uint64_t slot = cxp_relocations_data_slot_at(relocations_of(program), addr);
    return slot ? address_in_slot(slot) : cxp_formula_new(CXP_OP_ADDRESS, addr);
}

static bool symbol_has_name(const CxpSymbol *symbol, const char *name, const char *mangled_part)
{
    if (g_str_equal(symbol->name, name))
        return true;
    g_autofree char *demangled = strstr(symbol->name, mangled_part) ? cxp_demangle(symbol->name, CXP_NAME_SHORT) : NULL;
    g_autofree char *plain = demangled ? plain_name(demangled) : NULL;
    return g_strcmp0(plain, name) == 0;
}

static void *new_symbol_lists(CxpProgram *program G_GNUC_UNUSED)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
}

/* Borrowed. Every site of a probe asks for the same names. */
static const GPtrArray *data_symbols(CxpProgram *program, const char *name, GError **error)
{
    GHashTable *lists = cxp_program_attachment(program, new_symbol_lists, (GDestroyNotify)g_hash_table_unref);
    GPtrArray *list = g_hash_table_lookup(lists, name);
    CxpSymbols *symbols = list ? NULL : cxp_binary_symbols(cxp_program_binary(program), error);
    if (!symbols)
        return list;
    g_autofree char *mangled_part = g_strdup_printf("%zu%s", strlen(last_part(name)), last_part(name));
    g_autoptr(GPtrArray) candidates = cxp_symbols_containing(symbols, last_part(name));
    list = g_ptr_array_new();
    for (guint i = 0; i < candidates->len; i++) {
        const CxpSymbol *symbol = candidates->pdata[i];
        if (symbol->kind != CXP_SYMBOL_FUNCTION && symbol->kind != CXP_SYMBOL_IFUNC &&
            symbol_has_name(symbol, name, mangled_part))
            g_ptr_array_add(list, candidates->pdata[i]);
    }
    g_hash_table_insert(lists, g_strdup(name), list);
    return list;
}

static const CxpSymbol *find_symbol(CxpProgram *program, const char *name, bool only_shared, GError **error)
{
    const GPtrArray *candidates = data_symbols(program, name, error);
    if (!candidates)
        return NULL;
    const CxpSymbol *found = NULL;
    for (guint i = 0; i < candidates->len; i++) {
        const CxpSymbol *symbol = candidates->pdata[i];
        if (found && symbol->kind == CXP_SYMBOL_IMPORT)
            continue;
        /* The linker makes a hidden symbol local, so a local one will do if it is the only one. */
        bool rivals = found && found->kind != CXP_SYMBOL_IMPORT && found->addr != symbol->addr;
        if (rivals && !(only_shared && found->is_local != symbol->is_local)) {
            cxp_error_set(error, CXXPROBE_ERROR_AMBIGUOUS, "'%s' names variables of several source files", name);
            return NULL;
        }
        found = rivals && symbol->is_local ? found : symbol;
    }
    if (!found)
        cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "'%s' has no symbol in the program", name);
    return found;
}

static CxpFormula *address_of_symbol(CxpProgram *program, const CxpSymbol *symbol, const char *name, GError **error)
{
    if (symbol->kind == CXP_SYMBOL_OBJECT)
        return address_when_running(program, symbol->addr);
    uint64_t slot = cxp_relocations_data_slot(relocations_of(program), symbol->name);
    if (slot)
        return address_in_slot(slot);
    cxp_error_set(error, CXXPROBE_ERROR_UNSUPPORTED, "'%s' is thread-local or in another file, where a probe cannot go",
                  name);
    return NULL;
}

CxpFormula *cxp_global_symbol_address(CxpProgram *program, const char *name, uint64_t *size, GError **error)
{
    const CxpSymbol *symbol = find_symbol(program, name, false, error);
    *size = symbol ? symbol->size : 0;
    return symbol ? address_of_symbol(program, symbol, name, error) : NULL;
}

/* Debug info */

static void list_globals(Dwarf_Die *scope, unsigned depth, GArray *found)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_variable)
            g_array_append_val(found, child);
        else if (dwarf_tag(&child) == DW_TAG_namespace && depth < CXP_MAX_DIE_DEPTH)
            list_globals(&child, depth + 1, found);
    }
}

static void *new_unit_lists(CxpProgram *program G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

static void append_globals(const CxpScene *scene, Dwarf_Die *member, GArray *all)
{
    GHashTable *lists = cxp_program_attachment(scene->program, new_unit_lists, (GDestroyNotify)g_hash_table_unref);
    GArray *list = g_hash_table_lookup(lists, member->cu);
    Dwarf_Die root;
    if (!list) {
        list = g_array_new(false, false, sizeof(Dwarf_Die));
        g_hash_table_insert(lists, member->cu, list);
        if (dwarf_diecu(member, &root, NULL, NULL))
            list_globals(&root, 0, list);
    }
    g_array_append_vals(all, list->data, list->len);
}

/* With link-time optimisation, one unit describes the source and another the code. */
GArray *cxp_globals_of_unit(const CxpScene *scene)
{
    GArray *all = g_array_new(false, false, sizeof(Dwarf_Die));
    Dwarf_Die function = scene->function, declaration = cxp_die_declaration(scene->dwarf, &function);
    append_globals(scene, &function, all);
    if (declaration.cu != function.cu)
        append_globals(scene, &declaration, all);
    return all;
}

typedef struct Choice {
    size_t closeness;
    Dwarf_Die die;
    char *name, *rival;
} Choice;

static void choice_clear(Choice *self)
{
    g_clear_pointer(&self->name, g_free);
    g_clear_pointer(&self->rival, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Choice, choice_clear)

static bool has_value(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_location) || dwarf_hasattr(die, DW_AT_const_value);
}

static bool are_one_variable(CxpDwarf *dwarf, Dwarf_Die *die, Dwarf_Die *other)
{
    if (cxp_die_declaration(dwarf, die).addr == cxp_die_declaration(dwarf, other).addr)
        return true;
    if (cxp_die_flag(dwarf, die, DW_AT_external) && cxp_die_flag(dwarf, other, DW_AT_external))
        return true;
    /* Each unit has its own copy of a header's constant. */
    return !dwarf_hasattr(die, DW_AT_location) && !dwarf_hasattr(other, DW_AT_location) &&
           cxp_die_number(dwarf, die, DW_AT_const_value, 0) == cxp_die_number(dwarf, other, DW_AT_const_value, 0);
}

static void consider(Choice *self, CxpDwarf *dwarf, Dwarf_Die *die, const char *typed, const char *function)
{
    g_autofree char *name = cxp_global_name(dwarf, die);
    size_t score = closeness(name, typed, function);
    if (score > self->closeness) {
        choice_clear(self);
        *self = (Choice){score, *die, g_steal_pointer(&name), NULL};
    } else if (score && score == self->closeness && !self->rival) {
        if (!g_str_equal(name, self->name) || !are_one_variable(dwarf, die, &self->die))
            self->rival = g_steal_pointer(&name);
        else if (has_value(die))
            self->die = *die;
    }
}

static bool is_static(CxpDwarf *dwarf, Dwarf_Die *die)
{
    Dwarf_Die parent;
    if (dwarf_tag(die) == DW_TAG_member)
        return dwarf_hasattr(die, DW_AT_declaration);
    int tag = cxp_scope_parent(dwarf, die, &parent) ? dwarf_tag(&parent) : 0;
    return tag != DW_TAG_subprogram && tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine;
}

static void choose(Choice *self, const CxpScene *scene, const GArray *dies, const char *typed)
{
    Dwarf_Die own = scene->function;
    g_autofree char *function = cxp_global_name(scene->dwarf, &own);
    for (guint i = 0; i < dies->len; i++) {
        Dwarf_Die *die = &g_array_index(dies, Dwarf_Die, i);
        if (g_strcmp0(cxp_die_name(scene->dwarf, die), last_part(typed)) == 0 && is_static(scene->dwarf, die))
            consider(self, scene->dwarf, die, typed, function);
    }
}

/* A method's class, and the namespaces around a function. A static member is often defined in another unit. */
static GArray *variables_around(const CxpScene *scene)
{
    GArray *dies = cxp_globals_of_unit(scene);
    Dwarf_Die function = scene->function, scope = cxp_die_declaration(scene->dwarf, &function), child;
    while (cxp_scope_parent(scene->dwarf, &scope, &scope))
        if (dwarf_tag(&scope) == DW_TAG_class_type || dwarf_tag(&scope) == DW_TAG_structure_type)
            for (int end = dwarf_child(&scope, &child); !end; end = dwarf_siblingof(&child, &child))
                if (dwarf_tag(&child) == DW_TAG_variable || dwarf_tag(&child) == DW_TAG_member)
                    g_array_append_val(dies, child);
    return dies;
}

/* A pass over all units. A bare name is worth one only if it has a symbol, and never means another file's own. */
static bool choose_elsewhere(Choice *self, const CxpScene *scene, const char *name, GError **error)
{
    static const unsigned tags[] = {DW_TAG_variable, DW_TAG_member, 0};
    bool is_bare = !strstr(name, "::");
    const GPtrArray *symbols = is_bare ? data_symbols(scene->program, name, NULL) : NULL;
    if (is_bare && !(symbols && symbols->len))
        return true;
    g_autoptr(GArray) dies = cxp_dwarf_find_named(scene->dwarf, &(CxpNamed){tags, .name = last_part(name)}, error);
    if (!dies)
        return false;
    for (guint i = dies->len; is_bare && i-- > 0;)
        if (!cxp_die_flag(scene->dwarf, &g_array_index(dies, Dwarf_Die, i), DW_AT_external))
            g_array_remove_index_fast(dies, i);
    choose(self, scene, dies, name);
    return true;
}

bool cxp_global_find(const CxpScene *scene, const char *name, Dwarf_Die *die, bool *is_found, GError **error)
{

    g_auto(Choice) choice = {0};
    g_autoptr(GArray) near = variables_around(scene);
    choose(&choice, scene, near, name);
    if (!choice.closeness && !choose_elsewhere(&choice, scene, name, error))
        return false;
    if (choice.rival && g_str_equal(choice.rival, choice.name))
        return cxp_fail(error, CXXPROBE_ERROR_AMBIGUOUS, "'%s' names variables of several source files", name);
    if (choice.rival)
        return cxp_fail(error, CXXPROBE_ERROR_AMBIGUOUS, "'%s' could be %s or %s. Write its scope", name, choice.name,
                        choice.rival);
    *die = choice.die;
    *is_found = choice.closeness;
    return true;
}

static bool is_loaded(const CxpLayout *layout, uint64_t addr)
{
    for (guint i = 0; i < layout->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(layout->segments, GElf_Phdr, i);
        if (addr - segment->p_vaddr < segment->p_memsz)
            return addr >= sizeof(GElf_Ehdr);
    }
    return false;
}

static CxpLocation *locate_by_symbol(const CxpScene *scene, Dwarf_Die *die, GError **error)
{
    g_autofree char *name = cxp_global_name(scene->dwarf, die);
    const char *linkage = cxp_die_linkage_name(scene->dwarf, die);
    g_autoptr(GError) failure = NULL;
    const CxpSymbol *symbol = find_symbol(scene->program, linkage ? linkage : name, true, &failure);
    if (!symbol && failure->code == CXXPROBE_ERROR_ABSENT)
        return cxp_location_lost("is optimised out, or in another file");
    if (!symbol) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    CxpFormula *address = address_of_symbol(scene->program, symbol, name, error);
    return address ? cxp_location_in_memory(address) : NULL;
}

CxpLocation *cxp_global_locate(CxpScene *scene, const CxpVariable *variable, GError **error)
{
    Dwarf_Die die = variable->die;
    Dwarf_Attribute attribute;
    if (cxp_die_flag(scene->dwarf, &die, DW_AT_external) &&
        !cxp_die_attr(scene->dwarf, &die, DW_AT_location, &attribute) &&
        !cxp_die_attr(scene->dwarf, &die, DW_AT_const_value, &attribute))
        return locate_by_symbol(scene, &die, error);

    g_autoptr(CxpLocation) location = cxp_locate(scene, variable, error);
    const CxpPiece *piece = location ? cxp_location_piece(location, 0) : NULL;
    if (!piece || location->len > 1 || piece->kind != CXP_PIECE_MEMORY || piece->formula->len > 1 ||
        cxp_formula_step(piece->formula, 0).operation != CXP_OP_ADDRESS)
        return g_steal_pointer(&location);
    uint64_t addr = cxp_formula_step(piece->formula, 0).number;
    if (is_loaded(cxp_binary_layout(cxp_program_binary(scene->program)), addr))
        return cxp_location_in_memory(address_when_running(scene->program, addr));
    /* The linker has kept another unit's copy, or none. */
    return cxp_die_flag(scene->dwarf, &die, DW_AT_external) ? locate_by_symbol(scene, &die, error)
                                                            : cxp_location_lost("was dropped by the linker");
}
