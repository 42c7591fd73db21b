#include "probe/written_calls.h"

enum {
    MAX_BODY_LINES = 100
};

/* Where a name is called: its line, and its columns from the first of its qualifiers to its own. */
typedef struct Call {
    uint32_t line, first_column, last_column;
} Call;

static bool is_word_character(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

static bool is_code(const char *line, const char *at)
{
    bool in_string = false;
    for (const char *each = line; each < at; each++) {
        if (!in_string && each[0] == '/' && (each[1] == '/' || each[1] == '*'))
            return false;
        in_string ^= *each == '"';
    }
    return !in_string && !g_str_has_prefix(line + strspn(line, " \t"), "* ");
}

/* `other.name()` is mostly another class's function. */
static void find_calls(const char *line, uint32_t number, const char *name, size_t length, GArray *calls)
{
    for (const char *at = line; *at; at++) {
        if (strncmp(at, name, length) != 0 || at[length + strspn(at + length, " ")] != '(' ||
            (at > line && (is_word_character(at[-1]) || at[-1] == '.')) || !is_code(line, at))
            continue;
        const char *first = at;
        while (first > line && (is_word_character(first[-1]) || first[-1] == ':'))
            first--;
        Call call = {number, (uint32_t)(first - line) + 1, (uint32_t)(at - line) + 1};
        g_array_append_val(calls, call);
    }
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

static uint32_t last_coded_line(const CxpHostLines *host, CxpPosition declared)
{
    uint32_t last = declared.line;
    for (uint32_t i = 0; i < host->flow->count; i++) {
        CxpPosition position = cxp_host_lines_position_in(host, i, 0);
        last = position.file == declared.file ? MAX(last, position.line) : last;
    }
    return last;
}

bool cxp_written_self_call_is_gone(CxpFindings *findings, const CxpInstance *body, const CxpSourceText *text)
{
    CxpPosition declared = body->function->declared;
    const char *name = body->function->name;
    size_t length = strcspn(name, "<");
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(Call));
    uint32_t end = MIN(text->lines->len, cxp_line_below(declared.line, MAX_BODY_LINES));
    for (uint32_t number = declared.line; number && number <= end && length; number++)
        find_calls(text->lines->pdata[number - 1], number, name, length, calls);
    /* The first is its own head. */
    g_autoptr(CxpHostLines) host = calls->len > 1 ? cxp_host_lines_new(findings, body, NULL) : NULL;
    if (!host || !cxp_flow_jumps_back(host->flow))
        return false;
    uint32_t last = cxp_source_text_closing_line(text, declared.line, last_coded_line(host, declared));
    for (guint i = 1; i < calls->len && g_array_index(calls, Call, i).line <= last; i++)
        if (!is_made(host, g_array_index(calls, Call, i)))
            return true;
    return false;
}
