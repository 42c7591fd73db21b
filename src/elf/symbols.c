#include "elf/symbols.h"

#include "base/needles.h"
#include "base/sort.h"
#include "elf/mini_debug.h"
#include "elf/symbol_table.h"

enum {
    DYNAMIC_TABLE,
    FULL_TABLE, /* the program's .symtab, its debug file's, or its MiniDebugInfo */
    TABLE_COUNT
};

#define SYMBOLS_PER_BUCKET 8
/* One pass for many texts takes as long as this many passes for one. */
#define MIN_EXPECTED_TEXTS 8

/* Functions by address. Sorting them would cost more than most whole queries, so they are only dealt into buckets
 * of equal width, in two passes. */
typedef struct Bucket {
    uint32_t end;   /* in @members, where the next bucket's begin */
    uint64_t reach; /* no function that starts here or before goes past this address */
} Bucket;

typedef struct AddressIndex {
    CxpRange span;
    unsigned shift;
    Bucket *buckets;
    uint32_t *members; /* a symbol's index times TABLE_COUNT, plus its table */
} AddressIndex;

struct CxpSymbols {
    const CxpLayout *layout;
    CxpElfFile *mini_debug;
    CxpSymbolTable *tables[TABLE_COUNT];
    AddressIndex index;
    GArray *labels;       /* CxpSymbol, by address; read when first needed */
    GHashTable *expected; /* for a text, the symbols that contain it */
};

static uint64_t symtab_size(const CxpElfFile *file)
{
    const CxpSection *section = file ? cxp_elf_file_section(file, ".symtab") : NULL;
    return section ? cxp_section_bytes(section).size : 0;
}

CxpSymbols *cxp_symbols_new(const CxpElfFile *program, const CxpLayout *layout, const CxpElfFile *debug_file,
                            GError **error)
{
    g_autoptr(CxpSymbols) self = g_new0(CxpSymbols, 1);
    self->layout = layout;
    self->expected = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    /* All of them come from the linker's one table, so the longest holds the others. */
    const CxpElfFile *fullest = symtab_size(debug_file) > symtab_size(program) ? debug_file : program;
    if (symtab_size(fullest) == 0) {
        if (!cxp_mini_debug_open(program, &self->mini_debug, error))
            return NULL;
        fullest = self->mini_debug;
    }
    self->tables[DYNAMIC_TABLE] = cxp_symbol_table_new_dynamic(program, layout);
    self->tables[FULL_TABLE] = cxp_symbol_table_new(fullest, layout, error);
    return self->tables[FULL_TABLE] ? g_steal_pointer(&self) : NULL;
}

void cxp_symbols_free(CxpSymbols *self)
{
    if (!self)
        return;
    for (unsigned i = 0; i < TABLE_COUNT; i++)
        cxp_symbol_table_free(self->tables[i]);
    cxp_elf_file_free(self->mini_debug);
    g_clear_pointer(&self->labels, g_array_unref);
    g_hash_table_unref(self->expected);
    g_free(self->index.buckets);
    g_free(self->index.members);
    g_free(self);
}

/* By address, then the best name first. Copies of one symbol come out side by side. */
static int compare_symbols(const void *left, const void *right)
{
    const CxpSymbol *a = *(const CxpSymbol *const *)left, *b = *(const CxpSymbol *const *)right;
    if (a->addr != b->addr)
        return cxp_compare(a->addr, b->addr);
    if (!a->size != !b->size)
        return a->size ? -1 : 1;
    /* An IFUNC's name is that of what the resolver returns, not of the resolver. */
    if (a->kind != b->kind)
        return cxp_compare(a->kind, b->kind);
    if (a->is_local != b->is_local)
        return a->is_local ? 1 : -1;
    if (a->is_old_version != b->is_old_version)
        return a->is_old_version ? 1 : -1;
    int order = cxp_compare(strspn(a->name, "_"), strspn(b->name, "_"));
    order = order ? order : cxp_compare(a->is_weak, b->is_weak);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : g_strcmp0(b->version, a->version);
}

static bool repeats(const CxpSymbol *symbol, const CxpSymbol *earlier)
{
    return symbol->addr == earlier->addr && symbol->kind == earlier->kind && strcmp(symbol->name, earlier->name) == 0 &&
           (!symbol->version || g_strcmp0(symbol->version, earlier->version) == 0);
}

static GPtrArray *sort_and_merge(GPtrArray *symbols)
{
    cxp_sort_pointers(symbols, compare_symbols);
    guint kept = 0;
    for (guint i = 0; i < symbols->len; i++)
        if (kept == 0 || !repeats(symbols->pdata[i], symbols->pdata[kept - 1]))
            symbols->pdata[kept++] = symbols->pdata[i];
    g_ptr_array_set_size(symbols, (int)kept);
    return symbols;
}

static void search_for_all(CxpSymbolTable *table, const CxpNeedles *needles, const GPtrArray *lists)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(guint));
    for (uint32_t i = 0; i < table->count; i++) {
        const CxpSymbol *symbol = cxp_symbol_table_get(table, i);
        cxp_needles_find(needles, symbol ? symbol->name : "", found);
        for (guint k = 0; k < found->len; k++)
            g_ptr_array_add(lists->pdata[g_array_index(found, guint, k)], (void *)symbol);
    }
}

void cxp_symbols_expect(CxpSymbols *self, const GPtrArray *texts)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    g_autoptr(GPtrArray) lists = g_ptr_array_new();
    for (guint i = 0; i < texts->len && texts->len >= MIN_EXPECTED_TEXTS; i++) {
        const char *text = texts->pdata[i];
        if (!text || strlen(text) < CXP_MIN_NEEDLE_BYTES || g_hash_table_contains(self->expected, text))
            continue;
        g_ptr_array_add(wanted, (void *)text);
        g_ptr_array_add(lists, g_ptr_array_new());
        g_hash_table_insert(self->expected, g_strdup(text), lists->pdata[lists->len - 1]);
    }
    g_autoptr(CxpNeedles) needles = wanted->len ? cxp_needles_new(wanted) : NULL;
    for (unsigned i = 0; needles && i < TABLE_COUNT; i++)
        search_for_all(self->tables[i], needles, lists);
}

GPtrArray *cxp_symbols_unsorted(CxpSymbols *self, const char *text)
{
    GPtrArray *found = g_ptr_array_new();
    GPtrArray *expected = text ? g_hash_table_lookup(self->expected, text) : NULL;
    if (expected)
        g_ptr_array_extend(found, expected, NULL, NULL);
    for (unsigned i = 0; !expected && i < TABLE_COUNT; i++)
        cxp_symbol_table_search(self->tables[i], text ? text : "", found);
    return found;
}

GPtrArray *cxp_symbols_containing(CxpSymbols *self, const char *text)
{
    return sort_and_merge(cxp_symbols_unsorted(self, text));
}

static size_t bucket_number(const AddressIndex *index, uint64_t addr)
{
    return (addr - index->span.start) >> index->shift;
}

/* Adds each function to its bucket's @end. Once there are @members, that is also where it is stored. */
static void deal_functions(CxpSymbols *self)
{
    AddressIndex *index = &self->index;
    for (uint32_t table = 0; table < TABLE_COUNT; table++) {
        for (uint32_t i = 0; i < self->tables[table]->count; i++) {
            GElf_Sym entry = cxp_symbol_table_entry(self->tables[table], i);
            if (!cxp_range_holds(index->span, entry.st_value) || !cxp_symbol_entry_is_callable(&entry))
                continue;
            Bucket *bucket = &index->buckets[bucket_number(index, entry.st_value)];
            bucket->reach = MAX(bucket->reach, entry.st_value + entry.st_size);
            if (index->members)
                index->members[bucket->end] = i * TABLE_COUNT + table;
            bucket->end++;
        }
    }
}

static void build_index(CxpSymbols *self)
{
    AddressIndex *index = &self->index;
    const GArray *code = self->layout->code;
    if (index->buckets || !code->len)
        return;
    index->span.start = g_array_index(code, CxpRange, 0).start;
    for (guint i = 0; i < code->len; i++)
        index->span.end = MAX(index->span.end, g_array_index(code, CxpRange, i).end);
    size_t count = (self->tables[DYNAMIC_TABLE]->count + self->tables[FULL_TABLE]->count) / SYMBOLS_PER_BUCKET + 2;
    while (bucket_number(index, index->span.end) >= count)
        index->shift++;
    index->buckets = g_new0(Bucket, count);
    deal_functions(self);
    uint32_t total = 0;
    uint64_t reach = 0;
    for (Bucket *bucket = index->buckets; bucket < index->buckets + count; bucket++) {
        uint32_t size = bucket->end;
        reach = MAX(reach, bucket->reach);
        *bucket = (Bucket){total, reach};
        total += size;
    }
    index->members = g_new0(uint32_t, total + 1);
    deal_functions(self);
}

/* @addr must be in code. */
static const Bucket *bucket_of(CxpSymbols *self, uint64_t addr)
{
    build_index(self);
    return &self->index.buckets[bucket_number(&self->index, addr)];
}

static uint32_t bucket_start(const CxpSymbols *self, const Bucket *bucket)
{
    return bucket == self->index.buckets ? 0 : bucket[-1].end;
}

static GElf_Sym member_entry(const CxpSymbols *self, uint32_t position)
{
    uint32_t member = self->index.members[position];
    return cxp_symbol_table_entry(self->tables[member % TABLE_COUNT], member / TABLE_COUNT);
}

static const CxpSymbol *member_symbol(CxpSymbols *self, uint32_t position)
{
    uint32_t member = self->index.members[position];
    return cxp_symbol_table_get(self->tables[member % TABLE_COUNT], member / TABLE_COUNT);
}

GPtrArray *cxp_symbols_starting_at(CxpSymbols *self, uint64_t addr)
{
    GPtrArray *found = g_ptr_array_new();
    if (!cxp_layout_code_at(self->layout, addr))
        return found;
    const Bucket *bucket = bucket_of(self, addr);
    for (uint32_t i = bucket_start(self, bucket); i < bucket->end; i++) {
        const CxpSymbol *symbol = member_entry(self, i).st_value == addr ? member_symbol(self, i) : NULL;
        if (symbol)
            g_ptr_array_add(found, (void *)symbol);
    }
    return sort_and_merge(found);
}

GArray *cxp_symbols_short_functions(CxpSymbols *self, CxpRange area, uint64_t size)
{
    GArray *found = g_array_new(false, false, sizeof(CxpRange));
    build_index(self);
    area = (CxpRange){MAX(area.start, self->index.span.start), MIN(area.end, self->index.span.end)};
    if (area.start >= area.end)
        return found;
    uint32_t end = bucket_of(self, area.end - 1)->end;
    for (uint32_t i = bucket_start(self, bucket_of(self, area.start)); i < end; i++) {
        GElf_Sym entry = member_entry(self, i);
        CxpRange code = {entry.st_value, entry.st_value + entry.st_size};
        if (entry.st_size && entry.st_size <= size && cxp_range_holds(area, code.start))
            g_array_append_val(found, code);
    }
    return found;
}

/* The innermost function whose size covers @addr. */
static const CxpSymbol *sized_function_holding(CxpSymbols *self, uint64_t addr)
{
    const CxpSymbol *best = NULL;
    for (const Bucket *bucket = bucket_of(self, addr); !best && bucket->reach > addr; bucket--) {
        for (uint32_t i = bucket_start(self, bucket); i < bucket->end; i++) {
            GElf_Sym entry = member_entry(self, i);
            bool holds = addr >= entry.st_value && addr - entry.st_value < entry.st_size;
            const CxpSymbol *symbol = holds ? member_symbol(self, i) : NULL;
            if (symbol && (!best || symbol->addr > best->addr ||
                           (symbol->addr == best->addr && compare_symbols(&symbol, &best) < 0)))
                best = symbol;
        }
        if (bucket == self->index.buckets)
            break;
    }
    return best;
}

/* Where the last function at or before @addr starts; 0 if there is none. */
static uint64_t nearest_start(CxpSymbols *self, uint64_t addr)
{
    uint64_t nearest = 0;
    for (uint32_t i = bucket_of(self, addr)->end; i-- > 0;) {
        uint64_t start = member_entry(self, i).st_value;
        if (nearest && bucket_number(&self->index, start) < bucket_number(&self->index, nearest))
            break;
        if (start <= addr)
            nearest = MAX(nearest, start);
    }
    return nearest;
}

static int compare_labels(const void *a, const void *b)
{
    return compare_symbols(&a, &b);
}

static void read_labels(CxpSymbols *self)
{
    if (self->labels)
        return;
    self->labels = cxp_symbol_table_local_labels(self->tables[FULL_TABLE]);
    g_array_sort(self->labels, compare_labels);
}

void cxp_symbols_share(CxpSymbols *self)
{
    g_ptr_array_unref(cxp_symbols_unsorted(self, NULL));
    build_index(self);
    read_labels(self);
}

/* The last one in @range, or NULL. */
static const CxpSymbol *last_label_in(CxpSymbols *self, CxpRange range)
{
    read_labels(self);
    guint low = 0;
    for (guint high = self->labels->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(self->labels, CxpSymbol, middle).addr < range.end)
            low = middle + 1;
        else
            high = middle;
    }
    const CxpSymbol *label = low ? &g_array_index(self->labels, CxpSymbol, low - 1) : NULL;
    return label && label->addr >= range.start ? label : NULL;
}

const CxpSymbol *cxp_symbols_function_holding(CxpSymbols *self, uint64_t addr)
{
    const CxpRange *code = cxp_layout_code_at(self->layout, addr);
    if (!code)
        return NULL;
    const CxpSymbol *sized = sized_function_holding(self, addr);
    if (sized)
        return sized;
    /* Among the exported symbols alone, the next function may well be one that has no name. */
    uint64_t start = self->tables[FULL_TABLE]->count ? nearest_start(self, addr) : addr;
    g_autoptr(GPtrArray) names = cxp_symbols_starting_at(self, start);
    const CxpSymbol *before = start >= code->start && names->len ? names->pdata[0] : NULL;
    if (before && before->size == 0)
        return before;
    return last_label_in(self, (CxpRange){before ? before->addr + before->size : code->start, addr + 1});
}
