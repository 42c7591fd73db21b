/* The symbols of one program, merged from all of its tables. For one thread at a time. */
#pragma once
#include "elf/layout.h"

typedef struct CxpSymbols CxpSymbols;

typedef enum CxpSymbolKind {
    CXP_SYMBOL_FUNCTION, /* also an untyped global label in code, as assembly leaves them */
    CXP_SYMBOL_IFUNC,    /* the address is the resolver's */
    CXP_SYMBOL_OBJECT,
    CXP_SYMBOL_THREAD_LOCAL,
    CXP_SYMBOL_IMPORT,
} CxpSymbolKind;

typedef struct CxpSymbol {
    const char *name;    /* without a version */
    const char *version; /* or NULL */
    uint64_t addr, size;
    CxpSymbolKind kind;
    bool is_local, is_weak;
    bool is_old_version; /* name@VERSION, which new programs do not bind to */
} CxpSymbol;

/* Reads no symbol yet. Borrows all it is given. @debug_file may be NULL. */
CxpSymbols *cxp_symbols_new(const CxpElfFile *program, const CxpLayout *layout, const CxpElfFile *debug_file,
                            GError **error);
void cxp_symbols_free(CxpSymbols *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpSymbols, cxp_symbols_free)

/* Symbols are borrowed from the table, and those that stand in several of a program's tables come once. */

/* Those whose name, without its version, contains @text, or all for NULL. In address order. Cheap: it searches the
 * string tables, and looks at no other name. */
GPtrArray *cxp_symbols_containing(CxpSymbols *self, const char *text);
/* The same in any order, and once for each table that has them. */
GPtrArray *cxp_symbols_unsorted(CxpSymbols *self, const char *text);
/* Tells of the @texts that will be asked for, so that one pass serves them all. */
void cxp_symbols_expect(CxpSymbols *self, const GPtrArray *texts);
/* Reads all that the calls below otherwise read on first use, so that threads may make them at once. */
void cxp_symbols_share(CxpSymbols *self);
/* The functions and IFUNCs that start at @addr, the best name first. */
GPtrArray *cxp_symbols_starting_at(CxpSymbols *self, uint64_t addr);
/* As CxpRange, the functions that start in @area and whose size is known and at most @size; one for each name. */
GArray *cxp_symbols_short_functions(CxpSymbols *self, CxpRange area, uint64_t size);
/* The best-named function that holds @addr, or NULL. One without a size reaches to the next function, and
 * where there is no function, a local label of assembly code stands in. */
const CxpSymbol *cxp_symbols_function_holding(CxpSymbols *self, uint64_t addr);
