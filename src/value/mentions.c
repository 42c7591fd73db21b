#include "value/mentions.h"
#include "name/slice.h"

/* A function that is longer counts as one without source. */
#define MAX_TOKENS (1 << 18)
/* How far from a name its brackets are followed. */
#define MAX_REACH 256

/* The scope */

static bool find_on_its_line(CxpLexer *lexer, const CxpDeclared *variable, CxpToken *token)
{
    while (cxp_lexer_next(lexer, token) && token->place < cxp_text_place(variable->line + 1, 0))
        if (cxp_token_is(token, variable->name))
            return true;
    return false;
}

/* The tokens from the variable's name in its declaration to the end of its scope. NULL if they are not there, or if the
 * line may declare another of that name. */
static GArray *read_scope(const CxpSourceText *text, const CxpDeclared *variable)
{
    CxpLexer lexer = cxp_lexer_at(text, variable->line);
    CxpToken token;
    if (!find_on_its_line(&lexer, variable, &token))
        return NULL;

    g_autoptr(GArray) tokens = g_array_new(false, false, sizeof(CxpToken));
    g_array_append_val(tokens, token);
    for (int depth = !variable->is_parameter; tokens->len < MAX_TOKENS && cxp_lexer_next(&lexer, &token);) {
        g_array_append_val(tokens, token);
        depth += cxp_token_is(&token, "{") - cxp_token_is(&token, "}");
        if (depth < 0 || (depth == 0 && cxp_token_is(&token, ";")))
            return NULL;
        /* Braces also initialise members and default arguments. */
        CxpLexer ahead = lexer;
        if (depth == 0 && cxp_token_is(&token, "}") &&
            !(variable->is_parameter && cxp_lexer_next(&ahead, &token) && cxp_token_among(&token, " , { catch ")))
            return find_on_its_line(&lexer, variable, &token) ? NULL : g_steal_pointer(&tokens);
    }
    return NULL;
}

static const CxpToken *token_at(const GArray *tokens, guint index)
{
    static const CxpToken none = {.text = ""};
    return index < tokens->len ? &g_array_index(tokens, CxpToken, index) : &none;
}

/* What a mention does */

#define ASSIGNMENTS " = += -= *= /= %= &= |= ^= <<= >>= and_eq or_eq xor_eq "

typedef enum Use {
    USE_READS,
    USE_HANDS_OVER,
    USE_MAY_CHANGE,
    USE_ASSIGNS,
} Use;

/* The token after the members and elements that follow the name at @index. */
static guint skip_parts(const GArray *tokens, guint index)
{
    guint end = MIN(tokens->len, index + MAX_REACH);
    for (int depth = 0; ++index < end;) {
        const CxpToken *token = token_at(tokens, index);
        if (!depth && !cxp_token_among(token, " . [ "))
            break;
        depth += cxp_token_is(token, "[") - cxp_token_is(token, "]");
        index += !depth && cxp_token_is(token, ".");
    }
    return index;
}

/* Whether the parenthesis at @index is a cast's or a statement's, and so no call's. */
static bool opens_no_call(const GArray *tokens, guint index)
{
    if (!cxp_token_is(token_at(tokens, index), "("))
        return false;
    const CxpToken *before = token_at(tokens, --index);
    if (!cxp_token_is(before, ">"))
        return cxp_token_among(before, " if while switch return sizeof decltype assert ") ||
               !(cxp_is_word_char(*before->text) || cxp_token_among(before, " ) ] "));
    guint start = index - MIN(index, MAX_REACH);
    for (int depth = 1; depth && index > start && !cxp_token_is(token_at(tokens, --index), ";");)
        depth += cxp_token_is(token_at(tokens, index), ">") - cxp_token_is(token_at(tokens, index), "<");
    return cxp_token_among(token_at(tokens, index - 1), " static_cast reinterpret_cast dynamic_cast ");
}

static bool ends_operand(const CxpToken *token)
{
    return (cxp_is_word_char(*token->text) && !cxp_token_is(token, "return")) || cxp_token_is(token, "]");
}

/* As in `(c ? n : m) = 1`. */
static bool is_assigned_choice(const GArray *tokens, guint index)
{
    if (!cxp_token_among(token_at(tokens, index - 1), " ? : "))
        return false;
    guint end = MIN(tokens->len, index + MAX_REACH);
    for (int depth = 1; depth && ++index < end && !cxp_token_is(token_at(tokens, index), ";");)
        depth += cxp_token_is(token_at(tokens, index), "(") - cxp_token_is(token_at(tokens, index), ")");
    return cxp_token_is(token_at(tokens, index), ")") &&
           cxp_token_among(token_at(tokens, index + 1), ASSIGNMENTS "++ -- ");
}

/* Whether the declarator that ends at @index is `&name`, or `&[a, b]`. */
static bool declares_reference(const GArray *tokens, guint index)
{
    if (cxp_token_is(token_at(tokens, index), "]"))
        for (guint start = index - MIN(index, MAX_REACH); index > start && !cxp_token_is(token_at(tokens, index), "[");)
            index--;
    return cxp_token_among(token_at(tokens, index - 1), " & && ");
}

static Use use_at(const GArray *tokens, guint index, bool is_class)
{
    guint first = index, after = is_class ? skip_parts(tokens, index) : index + 1;
    if (cxp_token_among(token_at(tokens, index - 1), " . -> :: ") || cxp_token_is(token_at(tokens, after), "::"))
        return USE_READS;
    for (; opens_no_call(tokens, first - 1) && !cxp_is_word_char(*token_at(tokens, first - 2)->text) &&
           cxp_token_is(token_at(tokens, after), ")");
         first--)
        after++;
    const CxpToken *before = token_at(tokens, first - 1), *next = token_at(tokens, after);
    if (cxp_token_among(next, " ++ -- "))
        return USE_ASSIGNS;
    if (cxp_token_among(next, " -> [ "))
        return USE_READS;
    if (cxp_token_among(before, " ++ -- ") || (cxp_token_among(next, ASSIGNMENTS) && !cxp_token_is(before, "*")))
        return USE_ASSIGNS;
    bool takes_address = cxp_token_is(before, "&") && !ends_operand(token_at(tokens, first - 2));
    bool binds_reference =
        cxp_token_among(before, " = : ") && declares_reference(tokens, first - 2) && cxp_token_among(next, " ; , ) ] ");
    if (takes_address || binds_reference || is_assigned_choice(tokens, first))
        return USE_MAY_CHANGE;
    bool is_read_into = first == index && cxp_token_is(before, ">") && cxp_token_is(token_at(tokens, first - 2), ">");
    if (is_read_into || (is_class && cxp_token_among(next, " ( < > ")))
        return USE_HANDS_OVER;
    return cxp_token_among(before, " ( , { ") && cxp_token_among(next, " ) , } ") && !opens_no_call(tokens, first - 1)
               ? USE_HANDS_OVER
               : USE_READS;
}

/* As in `STEP;` and `STEP();`, which can only work on what they were not given. */
static bool is_bare_macro(const GArray *tokens, guint index)
{
    const CxpToken *token = token_at(tokens, index);
    bool has_brackets =
        cxp_token_is(token_at(tokens, index + 1), "(") && cxp_token_is(token_at(tokens, index + 2), ")");
    return strspn(token->text, G_CSET_A_2_Z G_CSET_DIGITS "_") == token->length &&
           cxp_token_among(token_at(tokens, index - 1), " ; { } ) else ") &&
           cxp_token_is(token_at(tokens, index + (has_brackets ? 3 : 1)), ";");
}

/* As in `Type other = n;`, where the type may be a reference's. Those that end in _t are taken for numbers. */
static bool may_get_alias(const GArray *tokens, guint index)
{
    const CxpToken *type = token_at(tokens, index - 3);
    return cxp_token_is(token_at(tokens, index - 1), "=") && cxp_token_among(token_at(tokens, index + 1), " ; , ") &&
           cxp_is_word_char(*token_at(tokens, index - 2)->text) && cxp_is_word_char(*type->text) &&
           !(type->length > 2 && memcmp(type->text + type->length - 2, "_t", 2) == 0) &&
           !cxp_token_among(type, " auto bool char short int long signed unsigned float double const else do return ");
}

CxpMentions *cxp_mentions_find(const CxpSourceText *text, const CxpDeclared *variable)
{
    g_autoptr(GArray) tokens = read_scope(text, variable);
    if (!tokens)
        return NULL;
    CxpMentions *self = g_new(CxpMentions, 1);
    *self = (CxpMentions){g_array_new(false, false, sizeof(CxpMention)),
                          variable->is_parameter || cxp_token_among(token_at(tokens, 1), " = ( { "),
                          .end = token_at(tokens, tokens->len - 1)->place};
    guint start = 0, ended = 0;
    int depth = !variable->is_parameter, parentheses = 0;
    for (guint i = 1; i < tokens->len; i++) {
        const CxpToken *token = token_at(tokens, i);
        depth += cxp_token_is(token, "{") - cxp_token_is(token, "}");
        parentheses = MAX(parentheses + cxp_token_is(token, "(") - cxp_token_is(token, ")"), 0);
        /* A constructor's initialisers, which hand over nearly every parameter, count with its first statement. */
        for (; cxp_token_is(token, ";") && ended < self->all->len; ended++)
            g_array_index(self->all, CxpMention, ended).end = token->place;
        if (cxp_token_is(token, ";") ||
            (cxp_token_among(token, " { } ") && cxp_token_among(token_at(tokens, i - 1), " ) ; } { const ")))
            start = i + 1;
        bool is_named = cxp_token_is(token, variable->name);
        self->may_lack_some |= is_named ? may_get_alias(tokens, i) : is_bare_macro(tokens, i);
        Use use = is_named ? use_at(tokens, i, variable->is_class) : USE_READS;
        if (use == USE_READS)
            continue;
        bool leads = i == start + cxp_token_among(token_at(tokens, start), " ++ -- ");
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
