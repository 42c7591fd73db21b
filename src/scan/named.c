#include "scan/named.h"

#include "base/range.h"
#include "base/string_table.h"
#include "scan/entry.h"
#include "scan/pass.h"
#include "scan/walk.h"
#include <dwarf.h>
#include <pthread.h>

typedef struct Search {
    const CxpNamed *wanted;
    pthread_mutex_t lock;
    GArray *found;
} Search;

static bool has_tag(const unsigned *tags, unsigned tag)
{
    while (*tags && *tags != tag)
        tags++;
    return *tags != 0;
}

static bool is_wanted(const CxpNamed *wanted, CxpDieAddress die, const CxpTexts *texts)
{
    CxpAttributes attributes;
    CxpAttribute attribute;
    if (!cxp_attributes_init(&attributes, die.unit, die.die_offset, NULL) ||
        !cxp_attributes_find(&attributes, CXP_CLUE_NAME, &attribute) ||
        g_strcmp0(cxp_texts_get(texts, cxp_text_of(die.unit, &attribute)), wanted->name) != 0)
        return false;
    cxp_attributes_init(&attributes, die.unit, die.die_offset, NULL);
    while (wanted->skips_declarations && cxp_attributes_next(&attributes, &attribute))
        if (attribute.name == DW_AT_declaration)
            return false;
    return true;
}

static bool search_unit(void *data, CxpUnit *unit G_GNUC_UNUSED, CxpUnit *full, unsigned worker G_GNUC_UNUSED,
                        GError **error)
{
    Search *search = data;
    CxpTexts texts;
    if (!full)
        return true;
    if (!cxp_texts_init(&texts, full->owner, error))
        return false;
    CxpWalk walk = cxp_walk_new(full);
    for (const CxpAbbrev *abbrev; (abbrev = cxp_walk_next(&walk));) {
        CxpDieAddress die = {full, cxp_walk_offset(&walk)};
        if (!has_tag(search->wanted->tags, abbrev->tag) || !is_wanted(search->wanted, die, &texts))
            continue;
        if (!cxp_unit_load(full, error))
            return false;
        pthread_mutex_lock(&search->lock);
        g_array_append_val(search->found, die);
        pthread_mutex_unlock(&search->lock);
    }
    return cxp_walk_finish(&walk, full, error);
}

static int compare_dies(gconstpointer left, gconstpointer right)
{
    const CxpDieAddress *a = left, *b = right;
    const CxpUnit *a_unit = a->unit->skeleton ? a->unit->skeleton : a->unit;
    const CxpUnit *b_unit = b->unit->skeleton ? b->unit->skeleton : b->unit;
    return a_unit != b_unit ? cxp_compare(a_unit->number, b_unit->number) : cxp_compare(a->die_offset, b->die_offset);
}

bool cxp_named_find(CxpUnits *units, CxpSplits *splits, const CxpNamed *wanted, GArray *found, GError **error)
{
    g_autoptr(GArray) unordered = g_array_new(false, false, sizeof(CxpDieAddress));
    Search search = {wanted, PTHREAD_MUTEX_INITIALIZER, unordered};
    CxpPass pass = {.units = units, .splits = splits, .visit = search_unit, .data = &search, .keeps_few = true};
    if (!cxp_pass_run(&pass, error))
        return false;
    g_array_sort(unordered, compare_dies);
    g_array_append_vals(found, unordered->data, unordered->len);
    return true;
}

/* Compilers put all longer names into .debug_str, provided that the linker is to merge it. */
static bool strings_lack(const CxpUnits *units, const char *text, size_t size)
{
    CxpSection *section = cxp_units_source(units)->sections[CXP_DEBUG_STR];
    CxpBytes strings;
    GElf_Shdr header;
    if (!section || !gelf_getshdr(cxp_section_header(section), &header) || !(header.sh_flags & SHF_MERGE) ||
        !cxp_section_read_strings(section, &strings, NULL))
        return false;
    g_autoptr(GArray) found = cxp_string_table_search(strings, text, size);
    return !found->len;
}

/* GCC writes a name into the DIE if that takes no more than an offset would. Split units have strings of their own;
 * before DWARF 5, the sign of them is a table of addresses. */
static bool may_be_elsewhere(CxpUnits *units, const char *name)
{
    const GPtrArray *all = cxp_units_all(units, NULL);
    for (guint i = 0; all && i < all->len; i++) {
        const CxpUnit *unit = all->pdata[i];
        if (strlen(name) < unit->offset_size || unit->type == DW_UT_skeleton ||
            (unit->version < 5 && cxp_units_source(units)->sections[CXP_DEBUG_ADDR]))
            return true;
    }
    return !all;
}

bool cxp_named_strings_lack(const CxpUnits *units, const char *text, size_t size)
{
    const CxpUnits *supplement = cxp_units_supplement(units);
    return strings_lack(units, text, size) && (!supplement || strings_lack(supplement, text, size));
}

bool cxp_named_is_ruled_out(CxpUnits *units, const char *name)
{
    return cxp_named_strings_lack(units, name, strlen(name) + 1) && !may_be_elsewhere(units, name);
}
