#include "program/frames_symbols.h"
#include "base/hash.h"
#include "base/workers.h"
#include "dwarf/scope.h"
#include "name/demangle.h"
#include "program/frames.h"
#include "program/frames_units.h"
#include "scan/ranges.h"
#include <dwarf.h>
#include <pthread.h>

#define NAME_STYLE_COUNT (CXXPROBE_NAME_DEMANGLED + 1)
/* Whoever asks for the name of one of so many new symbols will ask for most of them. */
#define MANY_SYMBOLS 2048

typedef struct Symbol {
    CxxprobeSymbol public;
    char *names[NAME_STYLE_COUNT]; /* each made on first use */
    char *identity;                /* of an inlined function whose name is not unique */
    guint hash;                    /* of its identity or name; made outside the lock */
} Symbol;

struct CxpFrameSymbols {
    CxpProgram *program;
    GHashTable *real; /* Symbol, by address */
    pthread_mutex_t lock;
    GHashTable *inlined; /* a set of Symbol */
    GPtrArray *all;
    guint named[NAME_STYLE_COUNT]; /* how many there were when such a name was last made */
};

static void symbol_free(void *data)
{
    Symbol *self = data;
    for (size_t i = 0; i < NAME_STYLE_COUNT; i++)
        g_free(self->names[i]);
    g_free(self->identity);
    g_free(self);
}

static const char *key_of(const Symbol *symbol)
{
    return symbol->identity ?: symbol->public.name;
}

static guint symbol_hash(const void *symbol)
{
    return ((const Symbol *)symbol)->hash;
}

static gboolean symbol_equal(const void *a, const void *b)
{
    return key_of(a) == key_of(b) || strcmp(key_of(a), key_of(b)) == 0;
}

static void *symbols_new(CxpProgram *program)
{
    CxpFrameSymbols *self = g_new(CxpFrameSymbols, 1);
    *self = (CxpFrameSymbols){.program = program,
                              .real = g_hash_table_new(NULL, NULL),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .inlined = g_hash_table_new(symbol_hash, symbol_equal),
                              .all = g_ptr_array_new_with_free_func(symbol_free)};
    return self;
}

static void symbols_free(void *data)
{
    CxpFrameSymbols *self = data;
    g_hash_table_unref(self->real);
    g_hash_table_unref(self->inlined);
    g_ptr_array_unref(self->all);
    g_free(self);
}

CxpFrameSymbols *cxp_frame_symbols_of(CxpProgram *program)
{
    return cxp_program_attachment(program, symbols_new, symbols_free);
}

/* The DWARF names a function that no mangled name does. */
static Symbol *symbol_of_die(CxpDwarf *dwarf, CxpDieAddress die)
{
    Symbol *symbol = g_new0(Symbol, 1);
    symbol->public.name = cxp_raw_linkage_name(dwarf, die) ?: cxp_raw_name(dwarf, die) ?: CXP_FRAMES_NO_NAME;
    if (!cxp_symbol_is_mangled(symbol->public.name)) {
        symbol->names[CXXPROBE_NAME_QUALIFIED] = cxp_scope_raw_name(dwarf, die);
        symbol->names[CXXPROBE_NAME_SIGNATURE] = g_strdup(symbol->names[CXXPROBE_NAME_QUALIFIED]);
    }
    return symbol;
}

/* Two files may each have a static function of one name. Units spell a header's folder in different ways. */
static char *identity_of(CxpProgram *program, CxpDieAddress die, const char *name)
{
    CxpPosition declared = cxp_lines_raw_declared_at(cxp_program_lines(program), die);
    g_autofree char *file = g_path_get_basename(declared.file ?: "");
    return g_strdup_printf("%s %s:%u:%u", name, file, declared.line, declared.column);
}

const CxxprobeSymbol *cxp_frame_symbols_inlined(CxpFrameSymbols *self, CxpDieAddress origin)
{
    CxpDwarf *dwarf = cxp_frames_dwarf(self->program);
    Symbol *fresh = symbol_of_die(dwarf, origin);
    const char *qualified = fresh->names[CXXPROBE_NAME_QUALIFIED];
    if (qualified || !cxp_raw_number(dwarf, origin, DW_AT_external))
        fresh->identity = identity_of(self->program, origin, qualified ?: fresh->public.name);
    fresh->public.is_inlined = true;
    fresh->hash = cxp_hash_name(key_of(fresh));

    pthread_mutex_lock(&self->lock);
    Symbol *known = g_hash_table_lookup(self->inlined, fresh);
    if (!known) {
        g_hash_table_add(self->inlined, fresh);
        g_ptr_array_add(self->all, fresh);
    }
    pthread_mutex_unlock(&self->lock);
    if (!known)
        return &fresh->public;
    symbol_free(fresh);
    return &known->public;
}

/* Where the linker folded functions, the lines are those of one of them, and so must the name be. */
static const char *name_among_aliases(CxpProgram *program, const CxpSymbol *symbol, const char *linkage)
{
    if (!linkage || !cxp_symbol_is_mangled(linkage) || strcmp(linkage, symbol->name) == 0)
        return symbol->name;
    g_autoptr(GPtrArray) aliases =
        cxp_symbols_starting_at(cxp_binary_symbols(cxp_program_binary(program), NULL), symbol->addr);
    for (guint i = 0; i < aliases->len; i++)
        if (strcmp(((const CxpSymbol *)aliases->pdata[i])->name, linkage) == 0)
            return linkage;
    return symbol->name;
}

static bool find_entry(CxpDieAddress body, uint64_t *addr)
{
    g_auto(CxpCode) code = {0};
    bool is_read = body.unit && cxp_code_read(&code, &(CxpRangeReader){0}, body.unit, body.die_offset, NULL);
    *addr = code.entry;
    return is_read && code.has_entry;
}

const CxxprobeSymbol *cxp_frame_symbols_real(CxpFrameSymbols *self, const CxpSymbol *symbol, CxpDieAddress body,
                                             const char *linkage)
{
    uint64_t addr = symbol ? symbol->addr : 0;
    if (!symbol && !find_entry(body, &addr))
        return NULL;
    Symbol *known = g_hash_table_lookup(self->real, GSIZE_TO_POINTER(addr));
    if (known)
        return &known->public;
    if (symbol) {
        known = g_new0(Symbol, 1);
        known->public.name = name_among_aliases(self->program, symbol, linkage);
    } else {
        known = symbol_of_die(cxp_frames_dwarf(self->program), body);
    }
    known->public.address = addr;
    g_hash_table_insert(self->real, GSIZE_TO_POINTER(addr), known);
    g_ptr_array_add(self->all, known);
    return &known->public;
}

static const char *name_in_style(Symbol *symbol, CxxprobeNameStyle style)
{
    static const CxpNameStyle demangler_styles[NAME_STYLE_COUNT] = {
        [CXXPROBE_NAME_QUALIFIED] = CXP_NAME_SHORT,
        [CXXPROBE_NAME_SIGNATURE] = CXP_NAME_SIGNATURE,
        [CXXPROBE_NAME_DEMANGLED] = CXP_NAME_FULL,
    };
    if (!symbol->names[style])
        symbol->names[style] = cxp_demangle_or_copy(symbol->public.name, demangler_styles[style]);
    return symbol->names[style];
}

typedef struct Naming {
    void *const *symbols;
    CxxprobeNameStyle style;
} Naming;

static bool name_symbol(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const Naming *self = data;
    return name_in_style(self->symbols[index], self->style);
}

const char *cxp_frames_symbol_name(CxpProgram *program, const CxxprobeSymbol *symbol, CxxprobeNameStyle style)
{
    if ((unsigned)style >= NAME_STYLE_COUNT)
        return symbol->name;
    if (!((const Symbol *)symbol)->names[style]) {
        CxpFrameSymbols *self = cxp_frame_symbols_of(program);
        guint first = self->named[style];
        if (self->all->len - first >= MANY_SYMBOLS)
            cxp_workers_run_batched(self->all->len - first, name_symbol, &(Naming){self->all->pdata + first, style});
        self->named[style] = self->all->len;
    }
    return name_in_style((Symbol *)symbol, style);
}
