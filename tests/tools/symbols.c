/* Prints what src/elf makes of a program's symbols, for the tests to compare with binutils.
 * usage: symbols PROGRAM [TEXT]       "ADDRESS SIZE KIND NAME[@VERSION]" for the symbols that contain TEXT
 *        symbols PROGRAM --check      compares look-ups by address with a plain search, at the edges of each function
 */
#include "elf/binary.h"
#include <inttypes.h>
#include <stdio.h>

static void print_symbol(const CxpSymbol *symbol)
{
    static const char *const kinds[] = {"FUNC", "IFUNC", "OBJECT", "TLS", "IMPORT"};
    printf("%016" PRIx64 " %" PRIu64 " %s %s", symbol->addr, symbol->size, kinds[symbol->kind], symbol->name);
    if (symbol->version)
        printf("%s%s", symbol->is_old_version ? "@" : "@@", symbol->version);
    putchar('\n');
}

static bool is_function(const CxpSymbol *symbol)
{
    return symbol->kind == CXP_SYMBOL_FUNCTION || symbol->kind == CXP_SYMBOL_IFUNC;
}

static bool agrees_at(CxpSymbols *symbols, const GPtrArray *all, uint64_t addr)
{
    const CxpSymbol *holder = NULL;
    guint starting = 0;
    for (guint i = 0; i < all->len; i++) {
        const CxpSymbol *symbol = all->pdata[i];
        if (symbol->addr > addr)
            break;
        starting += is_function(symbol) && symbol->addr == addr;
        if (is_function(symbol) && addr - symbol->addr < symbol->size && (!holder || symbol->addr > holder->addr))
            holder = symbol;
    }
    g_autoptr(GPtrArray) at = cxp_symbols_starting_at(symbols, addr);
    const CxpSymbol *found = cxp_symbols_function_holding(symbols, addr);
    return at->len == starting && (holder ? found && strcmp(found->name, holder->name) == 0 : !found || !found->size);
}

static int check_addresses(CxpSymbols *symbols, const GPtrArray *all)
{
    unsigned checked = 0, wrong = 0;
    for (guint i = 0; i < all->len; i++) {
        const CxpSymbol *symbol = all->pdata[i];
        const uint64_t edges[] = {symbol->addr - 1, symbol->addr, symbol->addr + symbol->size};
        for (size_t j = 0; is_function(symbol) && j < G_N_ELEMENTS(edges); j++, checked++)
            wrong += !agrees_at(symbols, all, edges[j]);
    }
    printf("%u of %u addresses wrong\n", wrong, checked);
    return wrong > 0 || checked == 0;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CxpBinary) binary = cxp_binary_open(argc > 1 ? argv[1] : "", NULL, &error);
    CxpSymbols *symbols = binary ? cxp_binary_symbols(binary, &error) : NULL;
    if (!symbols) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    bool checks = g_strcmp0(argv[2], "--check") == 0;
    g_autoptr(GPtrArray) found = cxp_symbols_containing(symbols, checks ? NULL : argv[2]);
    if (checks)
        return check_addresses(symbols, found);
    for (guint i = 0; i < found->len; i++)
        print_symbol(found->pdata[i]);
    return 0;
}
