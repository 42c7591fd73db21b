#include "program/frames_symbols.h"
#include "dwarf/die.h"
#include "dwarf/scope.h"
#include "name/demangle.h"
#include "program/frames.h"
#include "program/frames_units.h"
#include <dwarf.h>

#define NAME_STYLE_COUNT (CXXPROBE_NAME_DEMANGLED + 1)

typedef struct Symbol {
    CxxprobeSymbol public;
    char *names[NAME_STYLE_COUNT]; /* each made on first use */
    char *identity;                /* of an inlined function whose name is not unique */
} Symbol;

typedef struct Symbols {
    GPtrArray *all;
    GHashTable *real;      /* by address */
    GHashTable *inlined;   /* by mangled name or identity */
    GHashTable *by_origin; /* the same, by the bytes of the abstract DIE: each unit has its own */
} Symbols;

static void symbol_free(void *data)
{
    Symbol *self = data;
    for (size_t i = 0; i < NAME_STYLE_COUNT; i++)
        g_free(self->names[i]);
    g_free(self->identity);
    g_free(self);
}

static void *symbols_new(CxpProgram *program G_GNUC_UNUSED)
{
    Symbols *self = g_new0(Symbols, 1);
    self->all = g_ptr_array_new_with_free_func(symbol_free);
    self->real = g_hash_table_new(NULL, NULL);
    self->inlined = g_hash_table_new(g_str_hash, g_str_equal);
    self->by_origin = g_hash_table_new(NULL, NULL);
    return self;
}

static void symbols_free(void *data)
{
    Symbols *self = data;
    g_hash_table_unref(self->real);
    g_hash_table_unref(self->inlined);
    g_hash_table_unref(self->by_origin);
    g_ptr_array_unref(self->all);
    g_free(self);
}

static Symbol *add_symbol(Symbols *self, CxxprobeSymbol public)
{
    Symbol *symbol = g_new0(Symbol, 1);
    symbol->public = public;
    g_ptr_array_add(self->all, symbol);
    return symbol;
}

static const char *name_of(CxpDwarf *dwarf, Dwarf_Die *die)
{
    return cxp_die_linkage_name(dwarf, die) ?: cxp_die_name(dwarf, die) ?: CXP_FRAMES_NO_NAME;
}

/* Two files may each have a static function of one name. Units spell a header's folder in different ways. */
static char *identity_of(CxpProgram *program, Dwarf_Die *die, const char *name)
{
    CxpPosition declared = cxp_lines_declared_at(cxp_program_lines(program), die);
    g_autofree char *file = g_path_get_basename(declared.file ?: "");
    return g_strdup_printf("%s %s:%u:%u", name, file, declared.line, declared.column);
}

static Symbol *intern_inlined(Symbols *self, CxpProgram *program, CxpDwarf *dwarf, Dwarf_Die *origin)
{
    const char *name = name_of(dwarf, origin);
    bool is_mangled = cxp_symbol_is_mangled(name);
    g_autofree char *qualified = is_mangled ? NULL : cxp_scope_qualified_name(dwarf, origin);
    g_autofree char *identity = NULL;
    if (!is_mangled || !cxp_die_flag(dwarf, origin, DW_AT_external))
        identity = identity_of(program, origin, qualified ?: name);

    Symbol *symbol = g_hash_table_lookup(self->inlined, identity ?: name);
    if (!symbol) {
        symbol = add_symbol(self, (CxxprobeSymbol){.name = name, .is_inlined = true});
        symbol->names[CXXPROBE_NAME_SIGNATURE] = g_strdup(qualified);
        symbol->names[CXXPROBE_NAME_QUALIFIED] = g_steal_pointer(&qualified);
        symbol->identity = g_steal_pointer(&identity);
        g_hash_table_insert(self->inlined, symbol->identity ?: (char *)name, symbol);
    }
    return symbol;
}

const CxxprobeSymbol *cxp_frames_inlined_symbol(CxpProgram *program, Dwarf_Die *copy)
{
    Symbols *self = cxp_program_attachment(program, symbols_new, symbols_free);
    CxpDwarf *dwarf = cxp_frames_dwarf(program);
    Dwarf_Die origin;
    if (!cxp_die_origin(dwarf, copy, &origin))
        origin = *copy;
    Symbol *symbol = g_hash_table_lookup(self->by_origin, origin.addr);
    if (!symbol) {
        symbol = intern_inlined(self, program, dwarf, &origin);
        g_hash_table_insert(self->by_origin, origin.addr, symbol);
    }
    return &symbol->public;
}

/* Where the linker folded functions, the lines are those of one of them, and so must the name be. */
static const char *name_among_aliases(CxpProgram *program, const CxpSymbol *symbol, Dwarf_Die *body)
{
    const char *linkage = body ? cxp_die_linkage_name(cxp_frames_dwarf(program), body) : NULL;
    if (!linkage || !cxp_symbol_is_mangled(linkage) || strcmp(linkage, symbol->name) == 0)
        return symbol->name;
    g_autoptr(GPtrArray) aliases =
        cxp_symbols_starting_at(cxp_binary_symbols(cxp_program_binary(program), NULL), symbol->addr);
    for (guint i = 0; i < aliases->len; i++)
        if (strcmp(((const CxpSymbol *)aliases->pdata[i])->name, linkage) == 0)
            return linkage;
    return symbol->name;
}

const CxxprobeSymbol *cxp_frames_real_symbol(CxpProgram *program, const CxpSymbol *symbol, Dwarf_Die *body)
{
    Symbols *self = cxp_program_attachment(program, symbols_new, symbols_free);
    uint64_t addr = symbol ? symbol->addr : 0;
    if (!symbol && !(body && cxp_die_entry(body, &addr)))
        return NULL;
    Symbol *known = g_hash_table_lookup(self->real, GSIZE_TO_POINTER(addr));
    if (known)
        return &known->public;

    CxpDwarf *dwarf = body ? cxp_frames_dwarf(program) : NULL;
    const char *name = symbol ? name_among_aliases(program, symbol, body) : name_of(dwarf, body);
    known = add_symbol(self, (CxxprobeSymbol){.name = name, .address = addr});
    if (!symbol && !cxp_symbol_is_mangled(name)) {
        known->names[CXXPROBE_NAME_QUALIFIED] = cxp_scope_qualified_name(dwarf, body);
        known->names[CXXPROBE_NAME_SIGNATURE] = g_strdup(known->names[CXXPROBE_NAME_QUALIFIED]);
    }
    g_hash_table_insert(self->real, GSIZE_TO_POINTER(addr), known);
    return &known->public;
}

const char *cxp_frames_symbol_name(CxpProgram *program G_GNUC_UNUSED, const CxxprobeSymbol *symbol,
                                   CxxprobeNameStyle style)
{
    static const CxpNameStyle demangler_styles[NAME_STYLE_COUNT] = {
        [CXXPROBE_NAME_QUALIFIED] = CXP_NAME_SHORT,
        [CXXPROBE_NAME_SIGNATURE] = CXP_NAME_SIGNATURE,
        [CXXPROBE_NAME_DEMANGLED] = CXP_NAME_FULL,
    };
    if ((unsigned)style >= NAME_STYLE_COUNT)
        return symbol->name;
    char **name = &((Symbol *)symbol)->names[style];
    if (!*name)
        *name = cxp_demangle_or_copy(symbol->name, demangler_styles[style]);
    return *name;
}
