#include "program/function.h"

#include "base/hash.h"
#include "base/workers.h"
#include "dwarf/die.h"
#include "dwarf/scope.h"
#include "dwarf/type_name.h"
#include "name/demangle.h"
#include "name/qualified.h"
#include "name/symbol.h"
#include "name/variant.h"
#include "program/frames_units.h"
#include <dwarf.h>

/* What follows from a name alone, and is most of the cost of describing a function. */
typedef struct Spelling {
    const char *symbol;
    const char *signature; /* NULL if it cannot be demangled */
    const char *template;  /* what all instantiations share; NULL if it is none */
} Spelling;

typedef struct Functions {
    GStringChunk *texts[CXP_MAX_WORKERS];
    GHashTable *spellings;   /* by their symbols; owns them */
    GHashTable *by_identity; /* owns them */
    GHashTable *by_place;    /* by the address of a DIE, a symbol, or an external function's linkage name */
    GHashTable *paths;       /* for a CxpPosition's file, its canonical form */
} Functions;

static void *functions_new(CxpProgram *program G_GNUC_UNUSED)
{
    Functions *self = g_new0(Functions, 1);
    self->spellings = g_hash_table_new_full(cxp_hash_name, g_str_equal, NULL, g_free);
    self->by_identity = g_hash_table_new_full(cxp_hash_name, g_str_equal, NULL, g_free);
    self->by_place = g_hash_table_new(NULL, NULL);
    self->paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return self;
}

static void functions_free(void *data)
{
    Functions *self = data;
    g_hash_table_unref(self->paths);
    g_hash_table_unref(self->by_place);
    g_hash_table_unref(self->by_identity);
    g_hash_table_unref(self->spellings);
    for (size_t i = 0; i < CXP_MAX_WORKERS; i++)
        g_clear_pointer(&self->texts[i], g_string_chunk_free);
    g_free(self);
}

static Functions *functions_of(CxpProgram *program)
{
    return cxp_program_attachment(program, functions_new, functions_free);
}

/* Takes @text over. */
static const char *keep(Functions *self, unsigned worker, char *text)
{
    if (!self->texts[worker])
        self->texts[worker] = g_string_chunk_new(1 << 16);
    const char *kept = g_string_chunk_insert(self->texts[worker], text);
    g_free(text);
    return kept;
}

/* Takes @signature over. Instantiations differ in every type, so what they share is the name without types. */
static void spell(Functions *self, unsigned worker, char *signature, Spelling *spelling)
{
    if (!signature)
        return;
    g_autofree char *bare = cxp_name_of_template(signature);
    if (bare)
        spelling->template =
            keep(self, worker, g_strconcat(bare, g_str_has_suffix(signature, " const") ? " const" : "", NULL));
    spelling->signature = keep(self, worker, signature);
}

typedef struct Demangling {
    Functions *functions;
    GPtrArray *spellings;
} Demangling;

static bool demangle(void *data, size_t index, unsigned worker)
{
    const Demangling *self = data;
    Spelling *spelling = self->spellings->pdata[index];
    spell(self->functions, worker, cxp_demangle(spelling->symbol, CXP_NAME_SIGNATURE), spelling);
    return true;
}

static Spelling *add_spelling(Functions *self, const char *symbol)
{
    Spelling *spelling = g_new0(Spelling, 1);
    spelling->symbol = symbol;
    g_hash_table_insert(self->spellings, (gpointer)symbol, spelling);
    return spelling;
}

void cxp_functions_expect(CxpProgram *program, const GPtrArray *linkage_names)
{
    Functions *self = functions_of(program);
    g_autoptr(GPtrArray) spellings = g_ptr_array_new();
    for (guint i = 0; i < linkage_names->len; i++)
        if (!g_hash_table_contains(self->spellings, linkage_names->pdata[i]))
            g_ptr_array_add(spellings, add_spelling(self, linkage_names->pdata[i]));
    cxp_workers_run_batched(spellings->len, demangle, &(Demangling){self, spellings});
}

/* @symbol must belong to the program. */
static Spelling spelling_of(Functions *self, const char *symbol)
{
    Spelling *spelling = g_hash_table_lookup(self->spellings, symbol);
    if (!spelling) {
        spelling = add_spelling(self, symbol);
        spell(self, 0, cxp_demangle(symbol, CXP_NAME_SIGNATURE), spelling);
    }
    return *spelling;
}

/* Units reach one header by different paths. */
static char *with_position(Functions *self, const char *text, CxpPosition position)
{
    char *path = g_hash_table_lookup(self->paths, position.file);
    if (!path) {
        path = position.file ? g_canonicalize_filename(position.file, "/") : g_strdup("");
        g_hash_table_insert(self->paths, (gpointer)position.file, path);
    }
    char numbers[sizeof ":4294967295:4294967295"];
    g_snprintf(numbers, sizeof numbers, ":%u:%u", position.line, position.column);
    return g_strconcat(text, "@", path, numbers, NULL);
}

static void set_source_id(Functions *self, CxpFunction *function, const char *template, CxpPosition written)
{
    function->source_id = keep(self, 0, with_position(self, template, written));
}

static CxpFunction *add_function(Functions *self, const char *identity, const char *signature)
{
    CxpFunction *function = g_new(CxpFunction, 1);
    *function = (CxpFunction){.signature = signature, .source_id = identity};
    g_hash_table_insert(self->by_identity, (gpointer)identity, function);
    return function;
}

/* GCC gives no linkage name to a function that other units cannot call. */
static char *signature_from_scopes(CxpDwarf *dwarf, CxpDieAddress raw, const char *name)
{
    Dwarf_Die die;
    if (cxp_raw_language(dwarf, raw) != CXP_LANGUAGE_CXX || !cxp_dwarf_die(dwarf, raw.unit, raw.die_offset, &die, NULL))
        return g_strdup(name);
    g_autofree char *qualified = cxp_scope_raw_name(dwarf, raw);
    /* What is external, and yet not mangled, is extern "C". */
    if (strcmp(qualified, name) == 0 && cxp_raw_number(dwarf, raw, DW_AT_external))
        return g_steal_pointer(&qualified);
    g_autofree char *parameters = cxp_type_parameter_list(dwarf, &die);
    return g_strconcat(qualified, parameters, NULL);
}

static bool is_declared_apart(CxpDwarf *dwarf, CxpDieAddress die)
{
    return cxp_raw_own(cxp_raw_declaration(dwarf, die), DW_AT_declaration).unit;
}

/* With -Os, GCC puts the code of a constructor's or destructor's variants into one function that has no linkage name,
 * and declares the variants right after it. */
static bool find_declared_variant(CxpDwarf *dwarf, Dwarf_Die *die, Dwarf_Die *variant)
{
    Dwarf_Die declaration = cxp_die_declaration(dwarf, die);
    if (dwarf_siblingof(&declaration, variant) != 0)
        return false;
    const char *linkage = cxp_die_linkage_name(dwarf, variant);
    if (!linkage || g_strcmp0(cxp_die_name(dwarf, variant), cxp_die_name(dwarf, die)) != 0 ||
        cxp_symbol_variant(linkage) == CXP_NO_VARIANT)
        return false;
    return cxp_die_number(dwarf, variant, DW_AT_decl_line, 0) ==
               cxp_die_number(dwarf, &declaration, DW_AT_decl_line, 0) &&
           cxp_die_number(dwarf, variant, DW_AT_decl_column, 0) ==
               cxp_die_number(dwarf, &declaration, DW_AT_decl_column, 0);
}

static const CxpFunction *describe_die(Functions *self, CxpProgram *program, CxpDwarf *dwarf, CxpDieAddress raw)
{
    const char *linkage = cxp_raw_linkage_name(dwarf, raw);
    Dwarf_Die die, variant;
    if (!linkage && is_declared_apart(dwarf, raw) && cxp_dwarf_die(dwarf, raw.unit, raw.die_offset, &die, NULL) &&
        find_declared_variant(dwarf, &die, &variant))
        return describe_die(self, program, dwarf, cxp_raw_from_libdw(dwarf, &variant));
    bool is_unique = linkage && cxp_symbol_is_mangled(linkage) && cxp_raw_number(dwarf, raw, DW_AT_external);
    CxpFunction *function = is_unique ? g_hash_table_lookup(self->by_place, linkage) : NULL;
    if (function)
        return function;
    const char *name = cxp_raw_name(dwarf, raw);
    if (!name)
        name = linkage ? keep(self, 0, cxp_symbol_base_name(linkage)) : "";
    Spelling spelling = linkage ? spelling_of(self, linkage) : (Spelling){0};
    if (!spelling.signature)
        spell(self, 0, signature_from_scopes(dwarf, raw, name), &spelling);
    CxpLines *lines = cxp_program_lines(program);
    CxpPosition declared = cxp_lines_raw_declared_at(lines, raw);
    g_autofree char *placed = is_unique ? NULL : with_position(self, spelling.signature, declared);
    function = g_hash_table_lookup(self->by_identity, placed ? placed : spelling.signature);
    if (!function)
        function = add_function(self, placed ? keep(self, 0, g_steal_pointer(&placed)) : spelling.signature,
                                spelling.signature);
    /* A symbol may have told of it first, and only the DWARF says which template it came from. */
    if (!function->declared.file) {
        if (spelling.template)
            set_source_id(self, function, spelling.template,
                          cxp_lines_raw_declared_at(lines, cxp_raw_declaration(dwarf, raw)));
        function->name = name;
        function->linkage = linkage;
        function->declared = declared;
        function->is_virtual_destructor = name[0] == '~' && cxp_raw_number(dwarf, raw, DW_AT_virtuality);
    }
    if (is_unique)
        g_hash_table_insert(self->by_place, (gpointer)linkage, function);
    return function;
}

const CxpFunction *cxp_function_of_raw(CxpProgram *program, CxpDieAddress die)
{
    Functions *self = functions_of(program);
    CxpDwarf *dwarf = cxp_frames_dwarf(program);
    cxp_raw_target(dwarf, cxp_raw_own(die, DW_AT_abstract_origin), &die);
    gpointer place = (gpointer)(cxp_unit_bytes(die.unit).data + die.die_offset);
    const CxpFunction *function = g_hash_table_lookup(self->by_place, place);
    if (!function) {
        function = describe_die(self, program, dwarf, die);
        g_hash_table_insert(self->by_place, place, (gpointer)function);
    }
    return function;
}

const CxpFunction *cxp_function_of_die(CxpProgram *program, Dwarf_Die *die)
{
    return cxp_function_of_raw(program, cxp_raw_from_libdw(cxp_frames_dwarf(program), die));
}

const CxpFunction *cxp_function_known_by(CxpProgram *program, const char *linkage)
{
    return g_hash_table_lookup(functions_of(program)->by_place, linkage);
}

const CxpFunction *cxp_function_of_name(CxpProgram *program, const char *symbol)
{
    Functions *self = functions_of(program);
    g_autofree char *stem = g_strndup(symbol, cxp_symbol_stem_length(symbol));
    const Spelling *known = g_hash_table_lookup(self->spellings, stem);
    Spelling spelling = known ? *known : spelling_of(self, keep(self, 0, g_strdup(stem)));
    const char *signature = spelling.signature ? spelling.signature : spelling.symbol;
    CxpFunction *function = g_hash_table_lookup(self->by_identity, signature);
    if (!function) {
        function = add_function(self, signature, signature);
        if (spelling.template)
            set_source_id(self, function, spelling.template, (CxpPosition){0});
        function->name = keep(self, 0, cxp_symbol_base_name(stem));
        function->linkage = cxp_symbol_is_mangled(stem) ? spelling.symbol : NULL;
    }
    return function;
}

const CxpFunction *cxp_function_of_symbol(CxpProgram *program, const CxpSymbol *symbol)
{
    Functions *self = functions_of(program);
    const CxpFunction *function = g_hash_table_lookup(self->by_place, symbol);
    if (!function) {
        function = cxp_function_of_name(program, symbol->name);
        g_hash_table_insert(self->by_place, (gpointer)symbol, (gpointer)function);
    }
    return function;
}
