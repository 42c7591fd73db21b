#include "scan/abbrev.h"

#include <dwarf.h>
#include <pthread.h>

#define MAX_ATTRIBUTES 256
/* Producers number their codes from 1 without gaps; the table is an array. */
#define MAX_CODE_GAP 4096
/* Units may share a table but do not overlap them, which would make the work quadratic. */
#define MAX_OVERLAP 8
#define OVERLAP_SLACK_BYTES (1u << 20)

struct CxpAbbrevCache {
    pthread_mutex_t lock;
    GHashTable *tables;
    uint64_t compiled_bytes;
};

typedef struct Compiler {
    CxpReader reader;
    CxpAbbrevs *table;
    GArray *steps;
} Compiler;

static void abbrevs_free(gpointer data)
{
    CxpAbbrevs *table = data;
    if (!table)
        return;
    g_free(table->by_code);
    g_free(table->steps);
    g_free(table);
}

static guint abbrevs_hash(gconstpointer data)
{
    return g_direct_hash(((const CxpAbbrevs *)data)->bytes.data);
}

static gboolean abbrevs_equal(gconstpointer left, gconstpointer right)
{
    const CxpAbbrevs *a = left, *b = right;
    return a->bytes.data == b->bytes.data && memcmp(&a->sizes, &b->sizes, sizeof a->sizes) == 0;
}

CxpAbbrevCache *cxp_abbrev_cache_new(void)
{
    CxpAbbrevCache *self = g_new(CxpAbbrevCache, 1);
    *self = (CxpAbbrevCache){.lock = PTHREAD_MUTEX_INITIALIZER,
                             .tables = g_hash_table_new_full(abbrevs_hash, abbrevs_equal, abbrevs_free, NULL)};
    return self;
}

void cxp_abbrev_cache_free(CxpAbbrevCache *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->tables);
    g_free(self);
}

static CxpDieRole role_of(const CxpAbbrev *abbrev, bool has_address, bool is_declaration)
{
    CxpDieRole barren = abbrev->tells_end ? CXP_DIE_BARREN : CXP_DIE_OTHER;
    switch (abbrev->tag) {
    case DW_TAG_inlined_subroutine:
        return has_address ? CXP_DIE_COPY : CXP_DIE_OTHER;
    case DW_TAG_subprogram:
        return has_address ? CXP_DIE_BODY : is_declaration ? barren : CXP_DIE_DEFINITION;
    case DW_TAG_call_site:
    case DW_TAG_GNU_call_site:
    case DW_TAG_subroutine_type:
    case DW_TAG_GNU_template_parameter_pack:
        return barren;
    default:
        return CXP_DIE_OTHER;
    }
}

static void note_clue(CxpAbbrev *abbrev, uint64_t name, uint16_t form, unsigned number)
{
    CxpClue clue = name == DW_AT_name                                              ? CXP_CLUE_NAME
                   : name == DW_AT_linkage_name || name == DW_AT_MIPS_linkage_name ? CXP_CLUE_LINKAGE
                   : name == DW_AT_abstract_origin                                 ? CXP_CLUE_ORIGIN
                   : name == DW_AT_specification                                   ? CXP_CLUE_SPECIFICATION
                                                                                   : CXP_CLUE_COUNT;
    unsigned offset = abbrev->first_step ? CXP_NO_FIXED_OFFSET : MIN(abbrev->skip, CXP_NO_FIXED_OFFSET);
    if (clue != CXP_CLUE_COUNT && !abbrev->clues[clue].form)
        abbrev->clues[clue] = (CxpCluePlace){form, (uint8_t)offset, (uint8_t)number};
}

static void add_form(Compiler *self, CxpAbbrev *abbrev, uint16_t form, int size)
{
    if (size == CXP_FORM_VARIES) {
        if (!abbrev->first_step)
            abbrev->first_step = self->steps->len;
        CxpSkipStep step = {.form = form};
        g_array_append_val(self->steps, step);
    } else if (abbrev->first_step) {
        g_array_index(self->steps, CxpSkipStep, self->steps->len - 1).then_skip += (uint16_t)size;
    } else {
        abbrev->skip += (uint16_t)size;
    }
}

static const char *compile_attributes(Compiler *self, CxpAbbrev *abbrev)
{
    bool has_address = false, is_declaration = false;
    for (unsigned count = 0;; count++) {
        uint64_t name = cxp_reader_uleb(&self->reader), form = cxp_reader_uleb(&self->reader);
        if (!name && !form)
            break;
        if (form == DW_FORM_implicit_const)
            cxp_reader_sleb(&self->reader);
        int size = cxp_form_size((unsigned)MIN(form, UINT16_MAX), self->table->sizes);
        if (size == CXP_FORM_UNKNOWN)
            return "an abbreviation has an unknown form";
        if (count == MAX_ATTRIBUTES)
            return "an abbreviation has more than the limit of " G_STRINGIFY(MAX_ATTRIBUTES) " attributes";
        note_clue(abbrev, name, (uint16_t)form, count);
        add_form(self, abbrev, (uint16_t)form, size);
        has_address |= name == DW_AT_low_pc || name == DW_AT_ranges || name == DW_AT_entry_pc;
        is_declaration |= name == DW_AT_declaration;
        abbrev->tells_end = name == DW_AT_sibling && form == DW_FORM_ref4 && abbrev->depth_change;
    }
    if (abbrev->first_step)
        g_array_set_size(self->steps, self->steps->len + 1);
    abbrev->role = (uint8_t)role_of(abbrev, has_address, is_declaration);
    return NULL;
}

static const char *compile_codes(Compiler *self, GArray *by_code)
{
    static const CxpAbbrev end_of_children = {.depth_change = -1}, invalid = {.role = CXP_DIE_INVALID};
    g_array_append_val(by_code, end_of_children);
    for (size_t count = 0; cxp_reader_left(&self->reader) > 0; count++) {
        uint64_t code = cxp_reader_uleb(&self->reader);
        if (code == 0)
            break;
        if (code > count + MAX_CODE_GAP)
            return "an abbreviation's code is far beyond the others";
        uint64_t tag = cxp_reader_uleb(&self->reader);
        CxpAbbrev abbrev = {.tag = (uint16_t)MIN(tag, UINT16_MAX)};
        abbrev.depth_change = cxp_reader_u8(&self->reader) == DW_CHILDREN_yes ? 1 : 0;
        abbrev.specs = (uint32_t)(self->reader.at - self->table->bytes.data);
        const char *problem = compile_attributes(self, &abbrev);
        if (problem)
            return problem;
        while (by_code->len <= code)
            g_array_append_val(by_code, invalid);
        /* Of two with one code, the first counts, as in libdw. */
        if (g_array_index(by_code, CxpAbbrev, code).role == CXP_DIE_INVALID)
            g_array_index(by_code, CxpAbbrev, code) = abbrev;
    }
    return self->reader.failed ? "an abbreviation table runs past the end of its section" : NULL;
}

static CxpAbbrevs *compile(CxpReader reader, CxpFormSizes sizes, const char **problem)
{
    CxpAbbrevs *table = g_new0(CxpAbbrevs, 1);
    table->bytes.data = reader.at;
    table->sizes = sizes;
    Compiler compiler = {reader, table, g_array_new(false, true, sizeof(CxpSkipStep))};
    g_array_set_size(compiler.steps, 1);
    GArray *by_code = g_array_new(false, false, sizeof(CxpAbbrev));
    *problem = compile_codes(&compiler, by_code);
    table->bytes.size = (size_t)(compiler.reader.at - reader.at);
    table->count = by_code->len;
    table->by_code = (CxpAbbrev *)g_array_free(by_code, false);
    table->steps = (CxpSkipStep *)g_array_free(compiler.steps, false);
    if (*problem)
        g_clear_pointer(&table, abbrevs_free);
    return table;
}

const CxpAbbrevs *cxp_abbrev_cache_get(CxpAbbrevCache *self, CxpBytes section, uint64_t offset, CxpFormSizes sizes,
                                       const char **problem)
{
    CxpReader reader = cxp_reader_at(section, offset);
    CxpAbbrevs key = {.bytes.data = reader.at, .sizes = sizes};
    pthread_mutex_lock(&self->lock);
    CxpAbbrevs *known = g_hash_table_lookup(self->tables, &key);
    bool is_spent = self->compiled_bytes > MAX_OVERLAP * section.size + OVERLAP_SLACK_BYTES;
    pthread_mutex_unlock(&self->lock);
    if (known)
        return known;
    *problem = "the units' abbreviation tables overlap";
    CxpAbbrevs *fresh = is_spent ? NULL : compile(reader, sizes, problem);
    if (!fresh)
        return NULL;

    pthread_mutex_lock(&self->lock);
    known = g_hash_table_lookup(self->tables, &key);
    if (!known) {
        self->compiled_bytes += fresh->bytes.size + fresh->count;
        known = g_steal_pointer(&fresh);
        g_hash_table_add(self->tables, known);
    }
    pthread_mutex_unlock(&self->lock);
    abbrevs_free(fresh);
    return known;
}
