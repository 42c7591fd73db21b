#include "site/shared_code.h"

enum {
    MAX_STEPS = 16
};

typedef struct Approach {
    const CxpHostLines *host;
    uint32_t copy, anchor;
    bool is_whole_copy;
    unsigned continued, others;
} Approach;

static bool has_twin_in(const CxpHostLines *host, uint32_t copy, uint32_t anchor)
{
    const GArray *ranges = cxp_host_lines_copy(host, copy)->ranges;
    const CxpInstruction *all = host->flow->instructions;
    for (guint i = 0; i < ranges->len; i++) {
        CxpStretch stretch = cxp_flow_stretch(host->flow, g_array_index(ranges, CxpRange, i));
        for (uint32_t at = stretch.first; at < stretch.end; at++)
            if (all[at].control == all[anchor].control &&
                cxp_position_equal(host->positions[at], host->positions[anchor]) &&
                (all[at].control != CXP_CONTROL_CALL || all[at].target == all[anchor].target) &&
                cxp_flow_stays_put(host->flow, at))
                return true;
    }
    return false;
}

static bool classify_previous(void *data, uint32_t index)
{
    Approach *approach = data;
    const CxpHostLines *host = approach->host;
    if (!host->positions[index].line || !cxp_flow_stays_put(host->flow, index))
        return true;
    uint32_t other = cxp_host_lines_sibling_at(host, index, approach->copy);
    bool is_continued = other != CXP_NO_COPY && other != approach->copy;
    if (is_continued) {
        uint32_t before = cxp_host_lines_position_in(host, index, other).line,
                 after = cxp_host_lines_position_in(host, approach->anchor, approach->copy).line;
        is_continued = (before == after || (approach->is_whole_copy && (before < after || !after))) &&
                       !has_twin_in(host, other, approach->anchor);
    }
    approach->continued += is_continued;
    approach->others += !is_continued;
    return false;
}

CxpSharing cxp_sharing_at(const CxpHostLines *host, uint32_t copy, uint32_t anchor, bool is_whole_copy)
{
    Approach approach = {host, copy, anchor, is_whole_copy, .continued = 0};
    if (host->is_optimised && copy != 0)
        cxp_flow_walk(host->flow, anchor, CXP_BACKWARD, classify_previous, &approach);
    if (!approach.continued)
        return CXP_SHARING_NONE;
    return approach.others || approach.continued == 1 ? CXP_SHARING_SOME : CXP_SHARING_ALL;
}

static bool is_shared_effect(const CxpHostLines *host, uint32_t index)
{
    CxpControl control = host->flow->instructions[index].control;
    return !host->positions[index].line &&
           (control == CXP_CONTROL_CALL || (control == CXP_CONTROL_NEXT && cxp_flow_stores(host->flow, index)));
}

bool cxp_leads_to_shared_effect(const CxpHostLines *host, uint32_t index)
{
    bool has_joined = false;
    for (unsigned steps = 0; steps < MAX_STEPS && cxp_flow_neighbours(host->flow, index, CXP_FORWARD).count == 1;
         steps++) {
        index = cxp_flow_neighbours(host->flow, index, CXP_FORWARD).indexes[0];
        has_joined |= cxp_flow_neighbours(host->flow, index, CXP_BACKWARD).count > 1;
        if (is_shared_effect(host, index))
            return has_joined;
        if (host->positions[index].line && host->flow->instructions[index].control != CXP_CONTROL_JUMP)
            return false;
    }
    return false;
}

/* The line after that of @pieces, if that is a test; else 0. */
static uint32_t line_after_test(const CxpHostLines *host, const CxpPiece *pieces, size_t count)
{
    uint32_t next = 0;
    for (const CxpPiece *piece = pieces; piece < pieces + count; piece++) {
        if (host->flow->instructions[piece->instruction].control != CXP_CONTROL_BRANCH)
            continue;
        const GArray *ranges = cxp_host_lines_copy(host, piece->copy)->ranges;
        for (guint i = 0; i < ranges->len; i++) {
            CxpStretch stretch = cxp_flow_stretch(host->flow, g_array_index(ranges, CxpRange, i));
            for (uint32_t at = stretch.first; at < stretch.end; at++) {
                uint32_t line = cxp_host_lines_position_in(host, at, piece->copy).line;
                next = line > piece->line && (!next || line < next) ? line : next;
            }
        }
        break;
    }
    return next;
}

bool cxp_line_may_be_hidden(const CxpHostLines *host, const CxpPiece *pieces, size_t count)
{
    CxpFlow *flow = host->flow;
    if (!host->is_optimised || pieces->copy == 0)
        return false;
    g_autofree bool *has_line = g_new0(bool, host->copies->len);
    for (const CxpPiece *piece = pieces; piece < pieces + count; piece++)
        has_line[piece->copy] = true;
    uint32_t next_line = line_after_test(host, pieces, count);
    /* Landing pads share their clean-up, which is of no line anyway. */
    cxp_flow_walk_from(flow, &flow->entry, flow->entry != CXP_NO_INSTRUCTION, NULL, NULL);
    for (uint32_t i = 0; i < flow->count; i++) {
        uint32_t holder = cxp_host_lines_sibling_at(host, i, pieces->copy);
        if (holder == CXP_NO_COPY || has_line[holder] || !cxp_flow_was_reached(flow, i))
            continue;
        uint32_t line = cxp_host_lines_position_in(host, i, holder).line;
        if ((flow->instructions[i].control == CXP_CONTROL_CALL && !host->positions[i].line &&
             holder == host->innermost[i]) ||
            (line && line == next_line) || (line && line < pieces->line && cxp_leads_to_shared_effect(host, i)))
            return true;
    }
    return false;
}
