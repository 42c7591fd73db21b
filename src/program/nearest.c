#include "program/nearest.h"

#include "base/workers.h"
#include "name/distance.h"
#include "name/outline.h"
#include "name/qualified.h"
#include "name/variant.h"
#include "program/function_names.h"

#define MAX_TYPOS 3
#define LETTERS_PER_TYPO 3
/* A shorter word is inside too many others. */
#define MIN_FRAGMENT_BYTES 5
#define FAR UINT_MAX

typedef struct Ranked {
    const char *name;
    unsigned distance;
} Ranked;

typedef struct Ranking {
    const CxpOutline *typed;
    GArray *ranked;
} Ranking;

static unsigned word_distance(CxpSlice typed, CxpSlice actual)
{
    size_t length = cxp_slice_length(typed);
    unsigned limit = (unsigned)MIN(length / LETTERS_PER_TYPO, MAX_TYPOS);
    unsigned distance = cxp_name_distance(typed, actual, limit);
    if (distance <= limit)
        return distance;
    return length >= MIN_FRAGMENT_BYTES && memmem(actual.at, cxp_slice_length(actual), typed.at, length) ? MAX_TYPOS + 1
                                                                                                         : FAR;
}

/* Each typed scope counts by the actual one that is most like it, so one that was left out costs nothing. */
static unsigned distance_to(const CxpOutline *typed, const CxpOutline *actual)
{
    unsigned total = word_distance(cxp_outline_last(typed)->word, cxp_outline_last(actual)->word);
    for (guint i = 0; total != FAR && i + 1 < typed->parts->len; i++) {
        unsigned least = MAX_TYPOS + 1;
        for (guint k = 0; k + 1 < actual->parts->len; k++) {
            unsigned distance = word_distance(cxp_outline_part(typed, i)->word, cxp_outline_part(actual, k)->word);
            least = MIN(least, distance);
        }
        total += least;
    }
    return total;
}

/* The identifier that @text starts with, or a destructor's name. Empty for anything else, such as an operator. */
static CxpSlice plain_word(const char *text)
{
    CxpSlice word = {text, text + (*text == '~')};
    if (!cxp_is_word_char(*word.end) || g_str_has_prefix(text, "operator"))
        return (CxpSlice){0};
    while (cxp_is_word_char(*word.end))
        word.end++;
    return word;
}

static bool is_far(const CxpOutline *typed, CxpSlice word)
{
    return word_distance(cxp_outline_last(typed)->word, word) == FAR;
}

/* Spares nearly all records their demangling. The demangler names an inherited constructor after the base. */
static bool may_be_near(const void *typed, const CxpRecord *record)
{
    CxpSlice word = record->name ? plain_word(record->name) : (CxpSlice){0};
    return !word.at || (*word.end && *word.end != '<') || !is_far(typed, word) ||
           (record->linkage && cxp_symbol_is_inherited(record->linkage));
}

/* Spares most names their outline. A conversion's type may have scopes of its own. */
static bool ends_far(const CxpOutline *typed, const char *name)
{
    const char *colon = strrchr(name, ':');
    CxpSlice word = plain_word(colon ? colon + 1 : name);
    return word.at && !*word.end && is_far(typed, word) && !strstr(name, "operator ");
}

static bool rank(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const Ranking *self = data;
    Ranked *ranked = &g_array_index(self->ranked, Ranked, index);
    g_auto(CxpOutline) actual = {0};
    if (!ends_far(self->typed, ranked->name) && cxp_outline_read(&actual, ranked->name) && !actual.special)
        ranked->distance = distance_to(self->typed, &actual);
    return true;
}

static int compare_ranked(gconstpointer left, gconstpointer right)
{
    return cxp_compare(((const Ranked *)left)->distance, ((const Ranked *)right)->distance);
}

static void add_nearest(GPtrArray *names, GArray *ranked, unsigned count)
{
    Ranked *all = (Ranked *)ranked->data;
    guint near = 0;
    for (guint i = 0; i < ranked->len; i++)
        if (all[i].distance != FAR)
            all[near++] = all[i];
    g_array_sort(g_array_set_size(ranked, near), compare_ranked);
    /* Beside a near name, much farther ones are noise. */
    for (guint i = 0; i < near && names->len < count && all[i].distance <= all[0].distance + 1; i++) {
        g_autofree char *name = cxp_name_without_templates(all[i].name);
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
}

GPtrArray *cxp_nearest_names(CxpProgram *program, const char *typed, unsigned count, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_auto(CxpOutline) outline = {0};
    if (strlen(typed) > CXP_MAX_DISTANCE_BYTES || !cxp_outline_read(&outline, typed))
        return g_steal_pointer(&names);
    g_autoptr(CxpFunctionNames) listed =
        cxp_function_names_new(program, &(CxpSelection){.may_have = may_be_near, .data = &outline}, error);
    if (!listed)
        return NULL;
    g_autoptr(GArray) ranked = g_array_sized_new(false, false, sizeof(Ranked), listed->names->len);
    for (guint i = 0; i < listed->names->len; i++) {
        Ranked unranked = {listed->names->pdata[i], FAR};
        g_array_append_val(ranked, unranked);
    }
    cxp_workers_run_batched(ranked->len, rank, &(Ranking){&outline, ranked});
    add_nearest(names, ranked, count);
    return g_steal_pointer(&names);
}
