#include "program/function.h"

#include "dwarf/die.h"
#include "dwarf/scope.h"
#include "dwarf/type_name.h"
#include "name/demangle.h"
#include "name/qualified.h"
#include "name/symbol.h"
#include "name/variant.h"
#include <dwarf.h>

typedef struct Functions {
    GStringChunk *texts;
    GHashTable *by_identity; /* owns them */
    GHashTable *by_place;    /* by the address of a DIE, a symbol, or an external function's linkage name */
} Functions;

static void *functions_new(CxpProgram *program G_GNUC_UNUSED)
{
    Functions *self = g_new(Functions, 1);
    self->texts = g_string_chunk_new(1 << 16);
    self->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    self->by_place = g_hash_table_new(NULL, NULL);
    return self;
}

static void functions_free(void *data)
{
    Functions *self = data;
    g_hash_table_unref(self->by_place);
    g_hash_table_unref(self->by_identity);
    g_string_chunk_free(self->texts);
    g_free(self);
}

static const char *keep(Functions *self, char *text)
{
    const char *kept = g_string_chunk_insert(self->texts, text);
    g_free(text);
    return kept;
}

/* Units reach one header by different paths. */
static char *with_position(const char *text, CxpPosition position)
{
    g_autofree char *path = position.file ? g_canonicalize_filename(position.file, "/") : NULL;
    return g_strdup_printf("%s@%s:%u:%u", text, path ? path : "", position.line, position.column);
}

/* Instantiations differ in every type, so what they share is the name without types, and where it is written. */
static void set_source_id(Functions *self, CxpFunction *function, CxpPosition written)
{
    if (!cxp_name_is_templated(function->signature))
        return;
    g_autofree char *bare = cxp_name_without_templates(function->signature);
    g_autofree char *name = g_strconcat(bare, g_str_has_suffix(function->signature, " const") ? " const" : "", NULL);
    function->source_id = keep(self, with_position(name, written));
}

static CxpFunction *add_function(Functions *self, const char *identity, const char *signature)
{
    char *kept = g_string_chunk_insert(self->texts, identity);
    CxpFunction *function = g_new0(CxpFunction, 1);
    function->signature = strcmp(identity, signature) == 0 ? kept : g_string_chunk_insert(self->texts, signature);
    function->source_id = kept;
    g_hash_table_insert(self->by_identity, kept, function);
    return function;
}

static bool is_cxx(CxpDwarf *dwarf, Dwarf_Die *die)
{
    /* A partial unit has no language, and with LTO only the declaration's unit has the right one. */
    Dwarf_Die declaration = cxp_die_declaration(dwarf, die), root;
    uint64_t language =
        dwarf_diecu(&declaration, &root, NULL, NULL) ? cxp_die_number(dwarf, &root, DW_AT_language, 0) : 0;
    if (!language && dwarf_diecu(die, &root, NULL, NULL))
        language = cxp_die_number(dwarf, &root, DW_AT_language, 0);
    enum {
        CXX_17 = 0x2a,
        CXX_20 = 0x2b,
        CXX_23 = 0x3a
    };
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 || language == CXX_17 ||
           language == CXX_20 || language == CXX_23;
}

/* GCC gives no linkage name to a function that other units cannot call. */
static char *signature_from_scopes(CxpDwarf *dwarf, Dwarf_Die *die, const char *name)
{
    if (!is_cxx(dwarf, die))
        return g_strdup(name);
    g_autofree char *qualified = cxp_scope_qualified_name(dwarf, die);
    /* What is external, and yet not mangled, is extern "C". */
    if (strcmp(qualified, name) == 0 && cxp_die_flag(dwarf, die, DW_AT_external))
        return g_steal_pointer(&qualified);
    g_autofree char *parameters = cxp_type_parameter_list(dwarf, die);
    return g_strconcat(qualified, parameters, NULL);
}

/* With -Os, GCC puts the code of a constructor's or destructor's variants into one function that has no linkage name,
 * and declares the variants right after it. */
static bool find_declared_variant(CxpDwarf *dwarf, Dwarf_Die *die, Dwarf_Die *variant)
{
    Dwarf_Die declaration = cxp_die_declaration(dwarf, die);
    if (!dwarf_hasattr(&declaration, DW_AT_declaration) || cxp_die_linkage_name(dwarf, die) ||
        dwarf_siblingof(&declaration, variant) != 0)
        return false;
    const char *linkage = cxp_die_linkage_name(dwarf, variant);
    if (!linkage || cxp_symbol_variant(linkage) == CXP_NO_VARIANT ||
        g_strcmp0(cxp_die_name(dwarf, variant), cxp_die_name(dwarf, die)) != 0)
        return false;
    return cxp_die_number(dwarf, variant, DW_AT_decl_line, 0) ==
               cxp_die_number(dwarf, &declaration, DW_AT_decl_line, 0) &&
           cxp_die_number(dwarf, variant, DW_AT_decl_column, 0) ==
               cxp_die_number(dwarf, &declaration, DW_AT_decl_column, 0);
}

static const CxpFunction *describe_die(Functions *self, CxpProgram *program, CxpDwarf *dwarf, Dwarf_Die *die)
{
    const char *name = cxp_die_name(dwarf, die), *linkage = cxp_die_linkage_name(dwarf, die);
    bool is_unique = linkage && cxp_symbol_is_mangled(linkage) && cxp_die_flag(dwarf, die, DW_AT_external);
    CxpFunction *function = is_unique ? g_hash_table_lookup(self->by_place, linkage) : NULL;
    if (function)
        return function;
    if (!name)
        name = linkage ? keep(self, cxp_symbol_base_name(linkage)) : "";
    g_autofree char *signature = linkage ? cxp_demangle(linkage, CXP_NAME_SIGNATURE) : NULL;
    if (!signature)
        signature = signature_from_scopes(dwarf, die, name);
    CxpPosition declared = cxp_lines_declared_at(cxp_program_lines(program), die);
    g_autofree char *identity = is_unique ? g_strdup(signature) : with_position(signature, declared);
    function = g_hash_table_lookup(self->by_identity, identity);
    if (!function)
        function = add_function(self, identity, signature);
    /* A symbol may have told of it first, and only the DWARF says which template it came from. */
    if (!function->declared.file) {
        Dwarf_Die declaration = cxp_die_declaration(dwarf, die);
        set_source_id(self, function, cxp_lines_declared_at(cxp_program_lines(program), &declaration));
        function->name = name;
        function->linkage = linkage;
        function->declared = declared;
    }
    if (is_unique)
        g_hash_table_insert(self->by_place, (gpointer)linkage, function);
    return function;
}

const CxpFunction *cxp_function_of_die(CxpProgram *program, Dwarf_Die *die)
{
    Functions *self = cxp_program_attachment(program, functions_new, functions_free);
    CxpDwarf *dwarf = NULL;
    cxp_program_dwarf(program, &dwarf, NULL);
    Dwarf_Die origin = *die;
    if (dwarf_hasattr(die, DW_AT_abstract_origin))
        cxp_die_origin(dwarf, die, &origin);
    const CxpFunction *function = g_hash_table_lookup(self->by_place, origin.addr);
    if (!function) {
        Dwarf_Die variant;
        function =
            describe_die(self, program, dwarf, find_declared_variant(dwarf, &origin, &variant) ? &variant : &origin);
        g_hash_table_insert(self->by_place, origin.addr, (gpointer)function);
    }
    return function;
}

const CxpFunction *cxp_function_of_name(CxpProgram *program, const char *symbol)
{
    Functions *self = cxp_program_attachment(program, functions_new, functions_free);
    g_autofree char *stem = g_strndup(symbol, cxp_symbol_stem_length(symbol));
    g_autofree char *signature = cxp_demangle_or_copy(stem, CXP_NAME_SIGNATURE);
    CxpFunction *function = g_hash_table_lookup(self->by_identity, signature);
    if (!function) {
        function = add_function(self, signature, signature);
        set_source_id(self, function, (CxpPosition){0});
        function->name = keep(self, cxp_symbol_base_name(stem));
        function->linkage = cxp_symbol_is_mangled(stem) ? g_string_chunk_insert(self->texts, stem) : NULL;
    }
    return function;
}

const CxpFunction *cxp_function_of_symbol(CxpProgram *program, const CxpSymbol *symbol)
{
    Functions *self = cxp_program_attachment(program, functions_new, functions_free);
    const CxpFunction *function = g_hash_table_lookup(self->by_place, symbol);
    if (!function) {
        function = cxp_function_of_name(program, symbol->name);
        g_hash_table_insert(self->by_place, (gpointer)symbol, (gpointer)function);
    }
    return function;
}
