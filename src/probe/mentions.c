#include "probe/mentions.h"

/* A function that is longer counts as one without source. */
#define MAX_TOKENS (1 << 18)

/* Tokens */

typedef struct Token {
    const char *text;
    size_t length;
    CxpTextPlace place;
} Token;

typedef struct Lexer {
    const GPtrArray *lines;
    uint32_t line;
    const char *at; /* NULL past the last line */
} Lexer;

static void go_to_line(Lexer *self, uint32_t line)
{
    self->line = line;
    self->at = line && line <= self->lines->len ? self->lines->pdata[line - 1] : NULL;
}

static void skip_past(Lexer *self, const char *end)
{
    const char *found = NULL;
    while (self->at && !(found = strstr(self->at, end)))
        go_to_line(self, self->line + 1);
    self->at = found ? found + strlen(end) : NULL;
}

static void skip_space(Lexer *self)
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

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || (byte & 0x80);
}

static size_t token_length(const char *text)
{
    static const char *const operators[] = {"<<=", ">>=", "++", "--", "->", "::", "&&", "||", "==", "!=",
                                            "<=",  ">=",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="};
    size_t length = 1;
    if (is_word_byte(*text)) {
        while (is_word_byte(text[length]) || (g_ascii_isdigit(*text) && text[length] == '\''))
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

static bool next_token(Lexer *self, Token *token)
{
    skip_space(self);
    if (!self->at)
        return false;
    const char *line = self->lines->pdata[self->line - 1];
    *token = (Token){self->at, token_length(self->at), cxp_text_place(self->line, (uint32_t)(self->at - line) + 1)};
    self->at += token->length;
    if (*self->at == '"' && self->at[-1] == 'R' && token->length <= strlen("u8R")) {
        g_autofree char *end = g_strdup_printf(")%.*s\"", (int)MIN(strcspn(self->at + 1, "("), 16), self->at + 1);
        skip_past(self, end);
    }
    return true;
}

/* @words has a space before and after each. */
static bool is_among(const Token *token, const char *words)
{
    for (const char *at = words; (at = strchr(at, ' ')) && *++at;)
        if (token->length && strncmp(at, token->text, token->length) == 0 && at[token->length] == ' ')
            return true;
    return false;
}

static bool is_name(const Token *token, const char *name)
{
    return token->length == strlen(name) && memcmp(token->text, name, token->length) == 0;
}

/* The scope */

/* The tokens from the variable's name in its declaration to the end of its scope. NULL if they are not there. */
static GArray *read_scope(const CxpSourceText *text, const CxpDeclared *variable)
{
    Lexer lexer = {.lines = text->lines};
    go_to_line(&lexer, variable->line);
    Token token;
    do {
        if (!next_token(&lexer, &token) || token.place >= cxp_text_place(variable->line + 1, 0))
            return NULL;
    } while (!is_name(&token, variable->name));

    g_autoptr(GArray) tokens = g_array_new(false, false, sizeof(Token));
    g_array_append_val(tokens, token);
    for (int depth = !variable->is_parameter; tokens->len < MAX_TOKENS && next_token(&lexer, &token);) {
        g_array_append_val(tokens, token);
        depth += is_name(&token, "{") - is_name(&token, "}");
        if (depth < 0 || (depth == 0 && is_name(&token, ";")))
            return NULL;
        /* Braces also initialise members and default arguments. */
        Lexer ahead = lexer;
        if (depth == 0 && is_name(&token, "}") &&
            !(variable->is_parameter && next_token(&ahead, &token) && is_among(&token, " , { catch ")))
            return g_steal_pointer(&tokens);
    }
    return NULL;
}

static const Token *token_at(const GArray *tokens, guint index)
{
    static const Token none = {.text = ""};
    return index < tokens->len ? &g_array_index(tokens, Token, index) : &none;
}

/* What a mention does */

typedef enum Use {
    USE_READS,
    USE_HANDS_OVER,
    USE_MAY_CHANGE,
    USE_ASSIGNS,
} Use;

/* The token after the members and elements that follow the name at @index. */
static guint skip_parts(const GArray *tokens, guint index)
{
    for (int depth = 0; ++index < tokens->len;) {
        const Token *token = token_at(tokens, index);
        if (!depth && !is_among(token, " . [ "))
            break;
        depth += is_name(token, "[") - is_name(token, "]");
        index += !depth && is_name(token, ".");
    }
    return index;
}

/* Whether the parenthesis at @index is a cast's or a statement's, and so no call's. */
static bool opens_no_call(const GArray *tokens, guint index)
{
    if (!is_name(token_at(tokens, index), "("))
        return false;
    const Token *before = token_at(tokens, --index);
    if (!is_name(before, ">"))
        return is_among(before, " if while switch return sizeof decltype assert ") ||
               !(is_word_byte(*before->text) || is_among(before, " ) ] "));
    for (int depth = 1; depth && index > 0 && !is_name(token_at(tokens, --index), ";");)
        depth += is_name(token_at(tokens, index), ">") - is_name(token_at(tokens, index), "<");
    return is_among(token_at(tokens, index - 1), " static_cast reinterpret_cast dynamic_cast ");
}

static bool ends_operand(const Token *token)
{
    return (is_word_byte(*token->text) && !is_name(token, "return")) || is_name(token, "]");
}

static Use use_at(const GArray *tokens, guint index, bool is_class)
{
    guint first = index, after = is_class ? skip_parts(tokens, index) : index + 1;
    if (is_among(token_at(tokens, index - 1), " . -> :: ") || is_name(token_at(tokens, after), "::"))
        return USE_READS;
    for (; opens_no_call(tokens, first - 1) && !is_word_byte(*token_at(tokens, first - 2)->text) &&
           is_name(token_at(tokens, after), ")");
         first--)
        after++;
    const Token *before = token_at(tokens, first - 1), *next = token_at(tokens, after);
    if (is_among(next, " ++ -- "))
        return USE_ASSIGNS;
    if (is_among(next, " -> [ "))
        return USE_READS;
    if (is_among(before, " ++ -- ") || (is_among(next, " = += -= *= /= %= &= |= ^= <<= >>= ") && !is_name(before, "*")))
        return USE_ASSIGNS;
    bool takes_address = is_name(before, "&") && !ends_operand(token_at(tokens, first - 2));
    bool binds_reference =
        is_among(before, " = : ") && is_among(token_at(tokens, first - 3), " & && ") && is_among(next, " ; , ) ");
    if (takes_address || binds_reference)
        return USE_MAY_CHANGE;
    if (is_class && is_name(next, "("))
        return USE_HANDS_OVER;
    return is_among(before, " ( , { ") && is_among(next, " ) , } ") && !opens_no_call(tokens, first - 1)
               ? USE_HANDS_OVER
               : USE_READS;
}

CxpMentions *cxp_mentions_find(const CxpSourceText *text, const CxpDeclared *variable)
{
    g_autoptr(GArray) tokens = read_scope(text, variable);
    if (!tokens)
        return NULL;
    CxpMentions *self = g_new(CxpMentions, 1);
    *self = (CxpMentions){g_array_new(false, false, sizeof(CxpMention)),
                          variable->is_parameter || is_among(token_at(tokens, 1), " = ( { "),
                          token_at(tokens, tokens->len - 1)->place};
    guint start = 0, ended = 0;
    int depth = !variable->is_parameter, parentheses = 0;
    for (guint i = 1; i < tokens->len; i++) {
        const Token *token = token_at(tokens, i);
        depth += is_name(token, "{") - is_name(token, "}");
        parentheses = MAX(parentheses + is_name(token, "(") - is_name(token, ")"), 0);
        /* A constructor's initialisers, which hand over nearly every parameter, count with its first statement. */
        for (; is_name(token, ";") && ended < self->all->len; ended++)
            g_array_index(self->all, CxpMention, ended).end = token->place;
        if (is_name(token, ";") || (is_among(token, " { } ") && is_among(token_at(tokens, i - 1), " ) ; } { const ")))
            start = i + 1;
        Use use = is_name(token, variable->name) ? use_at(tokens, i, variable->is_class) : USE_READS;
        if (use == USE_READS)
            continue;
        bool leads = i == start + is_among(token_at(tokens, start), " ++ -- ");
        CxpMention mention = {.start = token_at(tokens, start)->place,
                              .end = self->end,
                              .is_argument = use == USE_HANDS_OVER,
                              .leads = leads,
                              .is_certain = leads && use == USE_ASSIGNS && depth == 1 && parentheses == 0};
        g_array_append_val(self->all, mention);
    }
    return self;
}

void cxp_mentions_free(CxpMentions *self)
{
    if (!self)
        return;
    g_array_unref(self->all);
    g_free(self);
}
