#include "probe/value.h"

bool cxp_value_name_is_valid(const char *name)
{
    static const char *const reserved[] = {"common_type",    "common_flags", "common_preempt_count",
                                           "common_pid",     "common_tgid",  "__probe_ip",
                                           "__probe_ret_ip", "__probe_func", NULL};
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    return length > 0 && length <= CXP_MAX_VALUE_NAME && !name[length] && !g_ascii_isdigit(*name) &&
           !g_strv_contains(reserved, name);
}

/* Each run of other characters becomes one underscore, except at the ends. */
static GString *as_identifier(const char *text)
{
    GString *name = g_string_new(NULL);
    bool has_gap = false;
    for (const char *at = text; *at; at++) {
        bool belongs = g_ascii_isalnum(*at) || *at == '_';
        if (belongs && has_gap && name->len)
            g_string_append_c(name, '_');
        if (belongs)
            g_string_append_c(name, *at);
        has_gap = !belongs;
    }
    return !name->len || g_ascii_isdigit(*name->str) ? g_string_prepend(name, "arg") : name;
}

char *cxp_value_name_claim(GHashTable *taken, const char *wish)
{
    g_autoptr(GString) stem = as_identifier(wish);
    char *name = g_strndup(stem->str, CXP_MAX_VALUE_NAME);
    for (unsigned number = 1; g_hash_table_contains(taken, name) || !cxp_value_name_is_valid(name); number++) {
        g_autofree char *suffix = g_strdup_printf("_%u", number);
        g_free(name);
        name = g_strdup_printf("%.*s%s", CXP_MAX_VALUE_NAME - (int)strlen(suffix), stem->str, suffix);
    }
    g_hash_table_add(taken, g_strdup(name));
    return name;
}

CxpValue *cxp_value_copy(const CxpValue *self)
{
    CxpValue *copy = g_memdup2(self, sizeof *self);
    copy->name = g_strdup(self->name);
    copy->expression = g_strdup(self->expression);
    copy->formula = cxp_formula_copy(self->formula);
    copy->length = cxp_formula_copy(self->length);
    copy->enumerators = self->enumerators ? g_array_ref(self->enumerators) : NULL;
    copy->absence = g_strdup(self->absence);
    return copy;
}

void cxp_value_free(CxpValue *self)
{
    if (!self)
        return;
    g_free(self->name);
    g_free(self->expression);
    cxp_formula_free(self->formula);
    cxp_formula_free(self->length);
    g_clear_pointer(&self->enumerators, g_array_unref);
    g_free(self->absence);
    g_free(self);
}
