#include "live/condition.h"
#include "base/error.h"
#include <errno.h>
#include <stdint.h>

typedef struct Parser {
    const char *text, *at;
    GArray *clauses;
    GError **error;
} Parser;

static bool expected(const Parser *self, const char *what)
{
    if (!*self->at)
        return cxp_fail(self->error, CXXPROBE_ERROR_SYNTAX, "The condition '%s' ends where %s should follow.",
                        self->text, what);
    return cxp_fail(self->error, CXXPROBE_ERROR_SYNTAX, "The condition '%s' has '%s' where %s should be.", self->text,
                    self->at, what);
}

static void skip_spaces(Parser *self)
{
    while (g_ascii_isspace(*self->at))
        self->at++;
}

static bool take(Parser *self, const char *symbol)
{
    skip_spaces(self);
    bool is_next = g_str_has_prefix(self->at, symbol);
    self->at += is_next ? strlen(symbol) : 0;
    return is_next;
}

/* The escapes are those that a trace prints. */
static char take_character(Parser *self)
{
    static const char letters[] = "ntr0\\'\"", meanings[] = "\n\t\r\0\\'\"";
    const char *at = self->at, *letter = at[0] == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
    if (letter) {
        self->at += 2;
        return meanings[letter - letters];
    }
    if (g_str_has_prefix(at, "\\x") && g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3])) {
        self->at += 4;
        return (char)(g_ascii_xdigit_value(at[2]) << 4 | g_ascii_xdigit_value(at[3]));
    }
    return *self->at++;
}

static bool take_string(Parser *self, CxpTerm *term)
{
    term->kind = CXP_TERM_STRING;
    char quote = *self->at++;
    while (*self->at != quote) {
        if (!*self->at)
            return expected(self, "the closing quote");
        g_string_append_c(term->text, take_character(self));
    }
    self->at++;
    return true;
}

static bool take_number(Parser *self, CxpTerm *term)
{
    bool is_negative = *self->at == '-';
    const char *digits = self->at + is_negative;
    char *end;
    errno = 0;
    long double magnitude = g_ascii_strtoull(digits, &end, 0);
    if (*end && strchr(".eE", *end))
        magnitude = g_ascii_strtod(digits, &end);
    if (errno || end == digits || g_ascii_isalnum(*end) || *end == '.' || *end == '_')
        return expected(self, "a number of at most 64 bits");
    term->kind = CXP_TERM_NUMBER;
    term->number = is_negative ? -magnitude : magnitude;
    g_string_append_len(term->text, self->at, end - self->at);
    self->at = end;
    return true;
}

/* Whatever a spec takes as a value: `this->items[2].name`, `%di:s32`, `$retval`. */
static bool take_word(Parser *self, CxpTerm *term)
{
    const char *start = self->at;
    while (g_ascii_isalnum(*self->at) || (*self->at && strchr("_$%@.:[]", *self->at)) ||
           g_str_has_prefix(self->at, "->"))
        self->at += *self->at == '-' ? 2 : 1;
    if (self->at == start)
        return expected(self, "a value");
    const char *word = g_string_append_len(term->text, start, self->at - start)->str;
    term->number = g_str_equal(word, "true");
    if (g_str_equal(word, "true") || g_str_equal(word, "false"))
        term->kind = CXP_TERM_NUMBER;
    else if (g_str_equal(word, "nullptr") || g_str_equal(word, "NULL"))
        term->kind = CXP_TERM_NULL;
    return true;
}

static bool take_term(Parser *self, CxpTerm *term)
{
    skip_spaces(self);
    term->text = g_string_new(NULL);
    if (*self->at == '"' || *self->at == '\'')
        return take_string(self, term);
    const char *first = self->at + (*self->at == '-');
    return g_ascii_isdigit(*first) || *first == '.' ? take_number(self, term) : take_word(self, term);
}

static CxpClauseKind take_relation(Parser *self)
{
    static const struct {
        const char *symbol;
        CxpClauseKind kind;
    } relations[] = {
        {"==", CXP_CLAUSE_EQUAL}, {"!=", CXP_CLAUSE_UNEQUAL}, {"<=", CXP_CLAUSE_AT_MOST}, {">=", CXP_CLAUSE_AT_LEAST},
        {"<", CXP_CLAUSE_LESS},   {">", CXP_CLAUSE_GREATER},  {"~", CXP_CLAUSE_MATCHES},  {"&", CXP_CLAUSE_SHARES_BITS},
    };
    skip_spaces(self);
    for (size_t i = 0; i < G_N_ELEMENTS(relations) && !g_str_has_prefix(self->at, "&&"); i++)
        if (take(self, relations[i].symbol))
            return relations[i].kind;
    return CXP_CLAUSE_IS_SET;
}

static CxpClause *add_clause(Parser *self, CxpClauseKind kind)
{
    g_array_append_val(self->clauses, ((CxpClause){.kind = kind}));
    return &g_array_index(self->clauses, CxpClause, self->clauses->len - 1);
}

static bool take_comparison(Parser *self)
{
    CxpClause *clause = add_clause(self, CXP_CLAUSE_IS_SET);
    if (!take_term(self, &clause->terms[0]))
        return false;
    clause->kind = take_relation(self);
    return clause->kind == CXP_CLAUSE_IS_SET || take_term(self, &clause->terms[1]);
}

static bool take_chain(Parser *self, CxpClauseKind kind);

static bool take_factor(Parser *self);

/* C reads "!a == b" as "(!a) == b", and people as "!(a == b)". */
static bool take_negation(Parser *self)
{
    skip_spaces(self);
    bool is_bare = *self->at != '(' && *self->at != '!';
    if (!take_factor(self))
        return false;
    if (is_bare && g_array_index(self->clauses, CxpClause, self->clauses->len - 1).kind != CXP_CLAUSE_IS_SET)
        return cxp_fail(self->error, CXXPROBE_ERROR_SYNTAX,
                        "The condition '%s' has ! before a comparison. Write it as !(a == b).", self->text);
    add_clause(self, CXP_CLAUSE_NOT);
    return true;
}

static bool take_factor(Parser *self)
{
    if (take(self, "!"))
        return take_negation(self);
    if (take(self, "("))
        return take_chain(self, CXP_CLAUSE_OR) && (take(self, ")") || expected(self, "')'"));
    return take_comparison(self);
}

/* Operands joined by || or by &&. */
static bool take_chain(Parser *self, CxpClauseKind kind)
{
    for (bool is_first = true; is_first || take(self, kind == CXP_CLAUSE_OR ? "||" : "&&"); is_first = false) {
        if (!(kind == CXP_CLAUSE_OR ? take_chain(self, CXP_CLAUSE_AND) : take_factor(self)))
            return false;
        if (!is_first)
            add_clause(self, kind);
    }
    return true;
}

static void clause_clear(void *data)
{
    CxpClause *self = data;
    for (size_t i = 0; i < G_N_ELEMENTS(self->terms); i++)
        if (self->terms[i].text)
            g_string_free(self->terms[i].text, true);
}

GArray *cxp_condition_parse(const char *text, GError **error)
{
    if (strlen(text) > CXP_MAX_CONDITION_BYTES) {
        cxp_error_set(error, CXXPROBE_ERROR_LIMIT, "A condition may have %d bytes at most.", CXP_MAX_CONDITION_BYTES);
        return NULL;
    }
    g_autoptr(GArray) clauses = g_array_new(false, false, sizeof(CxpClause));
    g_array_set_clear_func(clauses, clause_clear);
    Parser parser = {text, text, clauses, error};
    bool is_whole =
        take_chain(&parser, CXP_CLAUSE_OR) && (!*parser.at || expected(&parser, "one of == != < <= > >= ~ & && ||"));
    return is_whole ? g_steal_pointer(&clauses) : NULL;
}
