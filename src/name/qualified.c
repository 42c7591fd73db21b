#include "name/qualified.h"
#include "name/compare.h"

static char *join_words(const CxpOutline *outline)
{
    GString *out = g_string_new(outline->special);
    for (guint i = 0; i < outline->parts->len; i++) {
        g_string_append(out, i > 0 ? "::" : outline->special ? " " : "");
        cxp_slice_append(out, cxp_outline_part(outline, i)->word);
    }
    return g_string_free(out, false);
}

char *cxp_name_without_templates(const char *name)
{
    g_auto(CxpOutline) outline = {0};
    return cxp_outline_read(&outline, name) ? join_words(&outline) : g_strdup(name);
}

char *cxp_name_last_part(const char *name)
{
    g_auto(CxpOutline) outline = {0};
    return cxp_outline_read(&outline, name) ? cxp_slice_copy(cxp_outline_last(&outline)->word) : g_strdup(name);
}

char *cxp_name_of_template(const char *name)
{
    g_auto(CxpOutline) outline = {0};
    if (!cxp_outline_read(&outline, name))
        return NULL;
    bool is_std = cxp_slice_is(cxp_outline_part(&outline, 0)->word, "std");
    for (guint i = 0; i < outline.parts->len; i++) {
        const CxpPart *part = cxp_outline_part(&outline, i);
        if (part->arguments.at || (is_std && i == 1 && cxp_part_is_alias(part)))
            return join_words(&outline);
    }
    return NULL;
}

unsigned cxp_name_parameter_count(const char *name)
{
    g_auto(CxpOutline) outline = {0};
    CxpSlice list = cxp_outline_read(&outline, name) ? cxp_outline_last(&outline)->parameters : (CxpSlice){0}, item;
    unsigned count = 0;
    while (list.at && cxp_take_item(&list, &item))
        count += cxp_slice_length(item) && !cxp_slice_starts_with(item, "...");
    return count;
}

bool cxp_name_is_templated(const char *name)
{
    g_autofree char *template = cxp_name_of_template(name);
    return template != NULL;
}

/* Each run of what an identifier cannot hold becomes one underscore, and so does the gap before @text. */
static void append_words(GString *out, CxpSlice text)
{
    for (bool gap = true; text.at < text.end; text.at++) {
        bool is_valid = g_ascii_isalnum(*text.at) || *text.at == '_';
        if (is_valid && gap && out->len > 0)
            g_string_append_c(out, '_');
        if (is_valid)
            g_string_append_c(out, *text.at);
        gap = !is_valid;
    }
}

/* "{lambda(int)#2}" gives "lambda_2". */
static void append_unnamed(GString *out, CxpSlice word)
{
    const char *open = memchr(word.at + 1, '(', cxp_slice_length(word) - 1);
    const char *number = memrchr(word.at, '#', cxp_slice_length(word));
    append_words(out, (CxpSlice){word.at, open ? open : word.end});
    if (open && number)
        append_words(out, (CxpSlice){number, word.end});
}

static void append_part(GString *out, const CxpPart *part)
{
    if (part->kind == CXP_PART_OPERATOR) {
        append_words(out, cxp_slice("operator"));
        append_words(out, cxp_slice(part->operation->word));
    } else if (part->kind == CXP_PART_UNNAMED) {
        append_unnamed(out, part->word);
    } else if (*part->word.at == '~') {
        /* After its class, a destructor need not name that again. */
        if (out->len == 0)
            append_words(out, part->word);
        append_words(out, cxp_slice("dtor"));
    } else if (part->kind != CXP_PART_ANONYMOUS) {
        append_words(out, part->word);
    }
}

char *cxp_name_identifier(const char *name)
{
    GString *out = g_string_new(NULL);
    g_auto(CxpOutline) outline = {0};
    if (cxp_outline_read(&outline, name)) {
        if (outline.special)
            append_words(out, cxp_slice(strstr(outline.special, "thunk") ? "thunk" : outline.special));
        for (guint i = 0; i < outline.parts->len; i++)
            append_part(out, cxp_outline_part(&outline, i));
    } else {
        append_words(out, cxp_slice(name));
    }
    if (out->len == 0)
        g_string_append(out, "function");
    else if (g_ascii_isdigit(out->str[0]))
        g_string_prepend_c(out, '_');
    return g_string_free(out, false);
}
