#include "probe/event_name.h"
#include "name/qualified.h"
#include "probe/definition.h"
#include <inttypes.h>
#include <stdio.h>

#define RETURN_SUFFIX "__return"
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define DIGEST_LENGTH 6

/* The files that tracefs keeps beside groups and events. The kernel takes such a name, and then hides the event. */
static bool is_control_file(const char *name)
{
    static const char *const files[] = {"enable", "filter", "header_event", "header_page", NULL};
    return g_strv_contains(files, name);
}

bool cxp_event_name_is_valid(const char *name)
{
    size_t length = 0;
    while (g_ascii_isalnum(name[length]) || name[length] == '_')
        length++;
    return length && !name[length] && length <= CXP_MAX_EVENT_NAME && !g_ascii_isdigit(*name) && !is_control_file(name);
}

/* Long names often differ only at their ends, so what is cut off lives on in a digest. */
static char *fit(const char *stem, const char *suffix)
{
    size_t room = CXP_MAX_EVENT_NAME - strlen(suffix);
    if (strlen(stem) <= room)
        return g_strconcat(stem, !*suffix && is_control_file(stem) ? "_" : suffix, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, stem, -1);
    return g_strdup_printf("%.*s_%.*s%s", (int)room - DIGEST_LENGTH - 1, stem, DIGEST_LENGTH, digest, suffix);
}

char *cxp_event_name(const char *stem, unsigned number, bool is_return)
{
    char suffix[sizeof "_4294967295" RETURN_SUFFIX] = "";
    if (number)
        snprintf(suffix, sizeof suffix, "_%u", number);
    if (is_return)
        g_strlcat(suffix, RETURN_SUFFIX, sizeof suffix);
    return fit(stem, suffix);
}

static const CxpSite *first_site(const CxpSubject *subject)
{
    return g_array_index(subject->probes, CxpProbe, 0).site;
}

char *cxp_event_group(const CxpAnswer *answer, const CxpSubject *subject)
{
    if (answer->spec->group)
        return fit(answer->spec->group, "");
    const char *provider = first_site(subject)->provider;
    g_autofree char *file = g_path_get_basename(cxp_binary_own_path(cxp_program_binary(answer->program)));
    file[strspn(file, NAME_CHARACTERS)] = '\0';
    g_autofree char *group = provider ? g_strconcat("sdt_", provider, NULL) : g_strconcat("probe_", file, NULL);
    return fit(g_strcanon(group, NAME_CHARACTERS, '_'), "");
}

/* A glob's match is named as fully as the glob was: Cart::* gives shop_Cart_add, and ad* gives add. */
static char *function_stem(const CxpPattern *pattern, const CxpFunction *function)
{
    if (!pattern)
        return cxp_name_identifier(function->name);
    const char *typed = cxp_pattern_text(pattern);
    if (!cxp_pattern_is_glob(pattern))
        return cxp_name_identifier(typed);
    return cxp_name_identifier(strstr(typed, "::") ? function->signature : function->name);
}

static char *marker_stem(const char *marker)
{
    char *stem = g_strconcat(g_ascii_isalpha(*marker) || *marker == '_' ? "" : "_", marker, NULL);
    return g_strcanon(stem, NAME_CHARACTERS, '_');
}

char *cxp_event_stem(const CxpAnswer *answer, const CxpSubject *subject)
{
    const CxpSpec *spec = answer->spec;
    const CxpSite *site = first_site(subject);
    if (spec->event)
        return g_strdup(spec->event);
    if (site->marker)
        return marker_stem(site->marker);
    if (spec->kind == CXP_POINT_FILE_OFFSET || !subject->function)
        return g_strdup_printf("abs_%" PRIx64, site->file_offset);
    g_autofree char *stem = function_stem(spec->function, subject->function);
    return spec->kind == CXP_POINT_FUNCTION_LINE ? g_strdup_printf("%s_L%" PRIu32, stem, spec->line)
                                                 : g_steal_pointer(&stem);
}

void cxp_namer_init(CxpNamer *self, const GPtrArray *events)
{
    *self = (CxpNamer){cxp_event_set_new(events), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void cxp_namer_clear(CxpNamer *self)
{
    g_clear_pointer(&self->taken, g_hash_table_unref);
    g_clear_pointer(&self->last_number, g_hash_table_unref);
}

const CxpEvent *cxp_namer_claim(CxpNamer *self, CxpEvent *event)
{
    const CxpEvent *holder = g_hash_table_lookup(self->taken, event);
    if (!holder)
        g_hash_table_add(self->taken, event);
    return holder;
}

void cxp_namer_number(CxpNamer *self, CxpEvents *owner, CxpEvent *event)
{
    const char *name = event->shown.name;
    bool is_return = g_str_has_suffix(name, RETURN_SUFFIX) && !(event->stem && g_str_has_prefix(event->stem, name));
    g_autofree char *stem =
        event->stem ? g_strdup(event->stem) : g_strndup(name, strlen(name) - (is_return ? strlen(RETURN_SUFFIX) : 0));
    char *key = g_strconcat(event->shown.group, ":", stem, is_return ? RETURN_SUFFIX : "", NULL);
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(self->last_number, key));
    do {
        g_autofree char *numbered = cxp_event_name(stem, ++number, is_return);
        event->shown.name = cxp_events_keep(owner, numbered);
    } while (cxp_namer_claim(self, event));
    g_hash_table_replace(self->last_number, key, GUINT_TO_POINTER(number));
}
