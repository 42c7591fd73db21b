#include "probe/draft.h"
#include "probe/event_name.h"

typedef struct Drafting {
    GPtrArray *drafts;
    GHashTable *open; /* what sites must agree in to share an event -> the CxpDraft that takes them */
    bool split_sites;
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
                        g_array_new(false, false, sizeof *site)};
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

static bool add_subject(Drafting *self, const CxpAnswer *answer, const CxpSubject *subject, GError **error)
{
    if (!answer->spec->event)
        g_hash_table_remove_all(self->open);
    guint first = self->drafts->len;
    g_autofree char *group = cxp_event_group(answer, subject);
    for (guint i = 0; i < subject->probes->len; i++) {
        const CxpProbe *probe = &g_array_index(subject->probes, CxpProbe, i);
        CxpDraftSite site = {answer->program, probe->site,
                             cxp_fields_new(answer->program, probe->site, probe->values, error)};
        if (!site.fields)
            return false;
        g_array_append_val(draft_for(self, answer, subject, group, &site)->sites, site);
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

static bool repeats_an_offset(const CxpDraft *draft)
{
    g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < draft->sites->len; i++)
        if (!g_hash_table_add(offsets, GSIZE_TO_POINTER(site_at(draft, i)->site->file_offset)))
            return true;
    return false;
}

/* Two inlined copies can start at one instruction, which then makes two calls. The kernel takes a site twice only if
 * its fetches differ, so such an event gets a field that numbers the copies at each address. */
static void tell_copies_apart(const CxpDraft *draft)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree unsigned *copies = g_new(unsigned, draft->sites->len);
    for (guint i = 0; i < draft->sites->len; i++) {
        const CxpDraftSite *site = site_at(draft, i);
        GString *key = g_string_new(NULL);
        g_string_printf(key, "%p %" G_GINT64_MODIFIER "x", (void *)site->program, site->site->file_offset);
        cxp_fields_append(site->fields, key);
        copies[i] = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key->str));
        g_hash_table_replace(counts, g_string_free(key, false), GUINT_TO_POINTER(copies[i] + 1));
    }
    for (guint i = 0; i < draft->sites->len && g_hash_table_size(counts) < draft->sites->len; i++) {
        CxpField *field = g_new(CxpField, 1);
        *field = (CxpField){g_strdup("__copy"), g_strdup_printf("\\%u", copies[i]), g_strdup("u16")};
        g_ptr_array_add(site_at(draft, i)->fields, field);
    }
}

GPtrArray *cxp_drafts_new(const GPtrArray *answers, bool split_sites, GError **error)
{
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func(draft_free);
    g_autoptr(GHashTable) open = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Drafting drafting = {drafts, open, split_sites};
    bool is_named = false;
    for (guint i = 0; i < answers->len; i++) {
        const CxpAnswer *answer = answers->pdata[i];
        is_named = answer->spec->event;
        for (guint j = 0; j < answer->subjects->len; j++)
            if (!add_subject(&drafting, answer, answer->subjects->pdata[j], error))
                return NULL;
    }
    for (guint i = 0; i < drafts->len; i++) {
        const CxpDraft *draft = drafts->pdata[i];
        if (draft->sites->len == 1)
            continue;
        if (is_named && !unify(draft, error))
            return NULL;
        if (repeats_an_offset(draft))
            tell_copies_apart(draft);
    }
    return g_steal_pointer(&drafts);
}
