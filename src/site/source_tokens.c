#include "site/source_tokens.h"
#include "name/slice.h"

static void go_to_line(CxpLexer *self, uint32_t line)
{
    self->line = line;
    self->at = line && line <= self->lines->len ? self->lines->pdata[line - 1] : NULL;
}

CxpLexer cxp_lexer_at(const CxpSourceText *text, uint32_t line)
{
    CxpLexer self = {.lines = text->lines};
    go_to_line(&self, line);
    return self;
}

static void skip_past(CxpLexer *self, const char *end)
{
    const char *found = NULL;
    while (self->at && !(found = strstr(self->at, end)))
        go_to_line(self, self->line + 1);
    self->at = found ? found + strlen(end) : NULL;
}

static void skip_space(CxpLexer *self)
{
    while (self->at) {
        if (!*self->at || g_str_has_prefix(self->at, "//")) {
            go_to_line(self, self->line + 1);
        } else if (g_str_has_prefix(self->at, "/*")) {
            self->at += 2;
            skip_past(self, "*/");
        } else if (g_ascii_isspace(*self->at)) {
            self->at++;
        } else {
            return;
        }
    }
}

static size_t token_length(const char *text)
{
    static const char *const operators[] = {"<<=", ">>=", "++", "--", "->", "::", "&&", "||", "==", "!=",
                                            "<=",  ">=",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="};
    size_t length = 1;
    if (cxp_is_word_char(*text)) {
        while (cxp_is_word_char(text[length]) || (g_ascii_isdigit(*text) && text[length] == '\''))
            length++;
        return length;
    }
    if (*text == '"' || *text == '\'') {
        while (text[length] && text[length] != *text)
            length += text[length] == '\\' && text[length + 1] ? 2 : 1;
        return length + (text[length] != '\0');
    }
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (g_str_has_prefix(text, operators[i]))
            return strlen(operators[i]);
    return 1;
}

bool cxp_lexer_next(CxpLexer *self, CxpToken *token)
{
    skip_space(self);
    if (!self->at)
        return false;
    const char *line = self->lines->pdata[self->line - 1];
    *token = (CxpToken){self->at, token_length(self->at), cxp_text_place(self->line, (uint32_t)(self->at - line) + 1)};
    self->at += token->length;
    if (*self->at == '"' && self->at[-1] == 'R' && token->length <= strlen("u8R")) {
        g_autofree char *end = g_strdup_printf(")%.*s\"", (int)MIN(strcspn(self->at + 1, "("), 16), self->at + 1);
        skip_past(self, end);
    }
    return true;
}

bool cxp_token_among(const CxpToken *token, const char *words)
{
    for (const char *at = words; (at = strchr(at, ' ')) && *++at;)
        if (token->length && strncmp(at, token->text, token->length) == 0 && at[token->length] == ' ')
            return true;
    return false;
}

bool cxp_token_is(const CxpToken *token, const char *name)
{
    return token->length == strlen(name) && memcmp(token->text, name, token->length) == 0;
}
