#include "site/written_calls.h"
#include "site/source_tokens.h"

enum {
    MAX_BODY_TOKENS = 2048
};

/* Where a name is called: its line, and its columns from the first of its qualifiers to its own. */
typedef struct Call {
    uint32_t line, first_column, last_column;
} Call;

/* In the body of the function @name, whose head is on @line. `other.name()` is mostly another class's function. */
static GArray *find_calls(const CxpSourceText *text, uint32_t line, const char *name)
{
    GArray *calls = g_array_new(false, false, sizeof(Call));
    CxpLexer lexer = cxp_lexer_at(text, line);
    CxpToken before = {.text = ""}, last = before, first = before, token;
    bool is_past_name = false;
    for (int count = 0, depth = 0; count < MAX_BODY_TOKENS && cxp_lexer_next(&lexer, &token); count++) {
        is_past_name |= cxp_token_is(&token, name);
        depth += is_past_name ? cxp_token_is(&token, "{") - cxp_token_is(&token, "}") : 0;
        if (is_past_name && depth <= 0 && cxp_token_is(&token, "}"))
            break;
        if (depth > 0 && cxp_token_is(&token, "(") && cxp_token_is(&last, name) && !cxp_token_is(&before, ".")) {
            Call call = {(uint32_t)(last.place >> 32), (uint32_t)first.place, (uint32_t)last.place};
            g_array_append_val(calls, call);
        }
        first = cxp_token_is(&token, "::") || cxp_token_is(&last, "::") ? first : token;
        before = last;
        last = token;
    }
    return calls;
}

static bool is_at(Call call, CxpPosition position)
{
    return position.line == call.line &&
           (!position.column || (position.column >= call.first_column && position.column <= call.last_column));
}

static bool is_made(const CxpHostLines *host, Call call)
{
    const CxpFlow *flow = host->flow;
    for (uint32_t i = 0; i < flow->count; i++) {
        CxpControl control = flow->instructions[i].control;
        bool calls = control == CXP_CONTROL_CALL || control == CXP_CONTROL_INDIRECT ||
                     (flow->instructions[i].target &&
                      cxp_flow_holding(flow, flow->instructions[i].target) == CXP_NO_INSTRUCTION);
        if (calls && is_at(call, host->positions[i]))
            return true;
    }
    for (uint32_t i = 1; i < host->copies->len; i++)
        if (is_at(call, cxp_host_lines_copy(host, i)->called_at))
            return true;
    return false;
}

bool cxp_written_self_call_is_gone(CxpFindings *findings, const CxpInstance *body)
{
    CxpPosition declared = body->function->declared;
    CxpSourceFile file = {declared.file, body->unit, findings->options->source_dir};
    const CxpSourceText *text = file.path ? cxp_source_text_trusted(findings->program, file) : NULL;
    if (!text)
        return false;
    g_autofree char *name = g_strndup(body->function->name, strcspn(body->function->name, "<"));
    g_autoptr(GArray) calls = find_calls(text, declared.line, name);
    g_autoptr(CxpHostLines) host = calls->len ? cxp_host_lines_new(findings, body, NULL) : NULL;
    if (!host || !cxp_flow_jumps_back(host->flow))
        return false;
    for (guint i = 0; i < calls->len; i++)
        if (!is_made(host, g_array_index(calls, Call, i)))
            return true;
    return false;
}
