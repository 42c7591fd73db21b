#include "probe/draft.h"
#include "probe/event_name.h"

typedef struct Drafting {
    GPtrArray *drafts;
    GHashTable *open; /* what sites must agree in to share an event -> the CxpDraft that takes them */
    bool split_sites;
    GPtrArray *no_fields;
} Drafting;

static void draft_site_clear(gpointer data)
{
    g_ptr_array_unref(((CxpDraftSite *)data)->fields);
}

static void draft_free(gpointer data)
{
    CxpDraft *self = data;
    g_free(self->group);
    g_free(self->stem);
    g_array_unref(self->sites);
    g_free(self);
}

static CxpDraftSite *site_at(const CxpDraft *draft, guint index)
{
    return &g_array_index(draft->sites, CxpDraftSite, index);
}

static CxpDraft *draft_for(Drafting *self, const CxpAnswer *answer, const CxpSubject *subject, const char *group,
                           const CxpDraftSite *site)
{
    bool is_uretprobe = site->site->kind == CXP_SITE_URETPROBE;
    g_autofree char *layout = answer->spec->event ? NULL : cxp_fields_layout(site->fields);
    g_autofree char *key = g_strconcat(is_uretprobe ? "r:" : "p:", group, " ", layout, NULL);
    CxpDraft *draft = self->split_sites ? NULL : g_hash_table_lookup(self->open, key);
    if (draft)
        return draft;
    draft = g_new(CxpDraft, 1);
    *draft = (CxpDraft){g_strdup(group), cxp_event_stem(answer, subject), is_uretprobe,
                        .sites = g_array_new(false, false, sizeof *site)};
    g_array_set_clear_func(draft->sites, draft_site_clear);
    g_ptr_array_add(self->drafts, draft);
    g_hash_table_replace(self->open, g_steal_pointer(&key), draft);
    return draft;
}

/* The plain name goes to the event that records the most. */
static int compare_drafts(gconstpointer left, gconstpointer right, gpointer unused G_GNUC_UNUSED)
{
    return cxp_compare(site_at(*(CxpDraft *const *)right, 0)->fields->len,
                       site_at(*(CxpDraft *const *)left, 0)->fields->len);
}

/* A marker has its operands even where the spec asks for nothing. */
static bool has_values(const CxpAnswer *answer)
{
    return answer->spec->argument_count || answer->spec->kind == CXP_POINT_MARKER;
}

static bool add_subject(Drafting *self, const CxpAnswer *answer, const CxpSubject *subject, GError **error)
{
    if (!answer->spec->event)
        g_hash_table_remove_all(self->open);
    guint first = self->drafts->len;
    g_autofree char *group = cxp_event_group(answer, subject);
    CxpDraft *draft = NULL;
    for (guint i = 0; i < subject->probes->len; i++) {
        const CxpProbe *probe = &g_array_index(subject->probes, CxpProbe, i);
        CxpDraftSite site = {answer->program, probe->site,
                             .fields = has_values(answer)
                                           ? cxp_fields_new(answer->program, probe->site, probe->values, error)
                                           : g_ptr_array_ref(self->no_fields)};
        if (!site.fields)
            return false;
        if (!draft || has_values(answer) || self->split_sites ||
            draft->is_uretprobe != (site.site->kind == CXP_SITE_URETPROBE))
            draft = draft_for(self, answer, subject, group, &site);
        g_array_append_val(draft->sites, site);
    }
    if (!self->split_sites)
        g_qsort_with_data(self->drafts->pdata + first, (gint)(self->drafts->len - first), sizeof(gpointer),
                          compare_drafts, NULL);
    return true;
}

static bool unify(const CxpDraft *draft, GError **error)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_sized_new(draft->sites->len);
    for (guint i = 0; i < draft->sites->len; i++)
        g_ptr_array_add(lists, site_at(draft, i)->fields);
    return cxp_fields_unify(lists, error);
}

static guint hash_site(gconstpointer site)
{
    return (guint)((const CxpDraftSite *)site)->site->file_offset;
}

static gboolean are_one_definition(gconstpointer first, gconstpointer second)
{
    const CxpDraftSite *a = first, *b = second;
    if (a->program != b->program || a->site->file_offset != b->site->file_offset)
        return false;
    if (a->fields == b->fields)
        return true;
    g_autoptr(GString) a_text = g_string_new(NULL);
    g_autoptr(GString) b_text = g_string_new(NULL);
    cxp_fields_append(a->fields, a_text);
    cxp_fields_append(b->fields, b_text);
    return g_string_equal(a_text, b_text);
}

/* Two inlined copies can start at one instruction, which then makes two calls. The kernel takes a site twice only if
 * its fetches differ, so such an event gets a field that numbers the copies at each address. */
static void tell_copies_apart(CxpDraft *draft)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(hash_site, are_one_definition);
    g_autofree unsigned *repeats = g_new0(unsigned, draft->sites->len);
    for (CxpDraftSite *site = site_at(draft, 0); site < site_at(draft, draft->sites->len); site++) {
        const CxpDraftSite *first = g_hash_table_lookup(firsts, site);
        if (first)
            site->copy = ++repeats[first - site_at(draft, 0)];
        else
            g_hash_table_add(firsts, site);
    }
    draft->numbers_copies = g_hash_table_size(firsts) < draft->sites->len;
}

void cxp_draft_append_fields(const CxpDraft *self, const CxpDraftSite *site, GString *definition)
{
    cxp_fields_append(site->fields, definition);
    if (self->numbers_copies)
        g_string_append_printf(definition, " __copy=\\%u:u16", site->copy);
}

GPtrArray *cxp_drafts_new(const GPtrArray *answers, bool split_sites, GError **error)
{
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func(draft_free);
    g_autoptr(GHashTable) open = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) no_fields = g_ptr_array_new();
    Drafting drafting = {drafts, open, split_sites, no_fields};
    bool must_unify = false;
    for (guint i = 0; i < answers->len; i++) {
        const CxpAnswer *answer = answers->pdata[i];
        must_unify |= answer->spec->event && has_values(answer);
        for (guint j = 0; j < answer->subjects->len; j++)
            if (!add_subject(&drafting, answer, answer->subjects->pdata[j], error))
                return NULL;
    }
    for (guint i = 0; i < drafts->len; i++) {
        CxpDraft *draft = drafts->pdata[i];
        if (draft->sites->len == 1)
            continue;
        if (must_unify && !unify(draft, error))
            return NULL;
        tell_copies_apart(draft);
    }
    return g_steal_pointer(&drafts);
}
