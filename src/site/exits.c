#include "site/exits.h"
#include "code/unwind_info.h"
#include "site/entry.h"
#include "site/placement.h"

/* How many pieces of code outside its own ranges a function may go on in. */
enum {
    MAX_PIECES = 16
};

typedef struct Search {
    CxpFindings *findings;
    const CxpMatches *matches;
    bool needs_result;
    GHashTable *copies;  /* by source_id: how many out-of-line copies a function has */
    GHashTable *swapped; /* the source_id of each function that gets the kernel's return probe */
} Search;

static CxpFrameState frame_at(const Search *search, uint64_t addr)
{
    return cxp_unwind_info_frame_state(search->findings->program, search->findings->arch, addr);
}

/* A jump to the end is a tail call only if the frame is down and a function starts there. */
static bool is_never_taken(const Search *search, const CxpFlow *flow, const CxpInstruction *jump)
{
    if (!cxp_flow_ends_at(flow, jump->target))
        return false;
    CxpFrameState here = frame_at(search, jump->addr), there = frame_at(search, jump->target);
    return here != CXP_FRAME_UNKNOWN &&
           (there == CXP_FRAME_UNKNOWN || (here == CXP_FRAME_UP && there == CXP_FRAME_NONE));
}

static bool leads_out(const Search *search, const CxpFlow *flow, const CxpInstruction *instruction)
{
    return (instruction->control == CXP_CONTROL_JUMP || instruction->control == CXP_CONTROL_BRANCH) &&
           cxp_flow_holding(flow, instruction->target) == CXP_NO_INSTRUCTION &&
           !is_never_taken(search, flow, instruction);
}

static bool calls(const CxpFlow *flow, uint64_t target)
{
    for (uint32_t i = 0; i < flow->count; i++)
        if (flow->instructions[i].control == CXP_CONTROL_CALL && (!target || flow->instructions[i].target == target))
            return true;
    return false;
}

/* The .part body at @addr, if its returns are those of @head alone: nothing else may jump to it or call it. */
static const CxpInstance *own_part_at(const Search *search, const CxpInstance *head, const CxpFlow *flow, uint64_t addr)
{
    const GPtrArray *parts = search->matches->parts;
    if (!parts || !head->has_die || search->matches->only_inlined ||
        GPOINTER_TO_UINT(g_hash_table_lookup(search->copies, head->function->source_id)) != 1)
        return NULL;
    for (guint i = 0; i < parts->len; i++) {
        const CxpInstance *part = parts->pdata[i];
        if (part->entry == addr && part->kind != CXP_INSTANCE_INLINED &&
            strcmp(part->function->source_id, head->function->source_id) == 0)
            return calls(flow, addr) ? NULL : part;
    }
    return NULL;
}

static bool jumps_back(const CxpFlow *flow, CxpRange extent)
{
    g_autoptr(CxpFlow) other = cxp_flow_of_range(flow->binary, flow->arch, extent);
    for (uint32_t i = 0; i < other->count; i++) {
        uint32_t target = cxp_flow_at(flow, other->instructions[i].target);
        if (target != CXP_NO_INSTRUCTION && target != flow->entry)
            return true;
    }
    return false;
}

/* Adds the code that @jump leads to, if the function goes on there. A stripped file has no other sign of a cold part.
 */
static bool add_piece(const Search *search, const CxpInstance *instance, const CxpFlow *flow,
                      const CxpInstruction *jump, GArray *ranges)
{
    const CxpInstance *part = own_part_at(search, instance, flow, jump->target);
    if (part) {
        g_array_append_vals(ranges, part->ranges->data, part->ranges->len);
        return true;
    }
    CxpRange extent;
    if (!cxp_binary_is_code(flow->binary, jump->target) || !cxp_unwind_info_extent(flow->binary, jump->target, &extent))
        return false;
    if (frame_at(search, jump->addr) != CXP_FRAME_UP && (instance->has_die || !jumps_back(flow, extent)))
        return false;
    g_array_append_val(ranges, extent);
    return true;
}

/* A jump to a retpoline stands for a return, or for a jump through a register. Takes @flow over, and returns it. */
static CxpFlow *see_through_thunks(CxpFlow *flow)
{
    for (CxpInstruction *jump = flow->instructions; jump < flow->instructions + flow->count; jump++) {
        CxpInstruction thunk;
        if (jump->control != CXP_CONTROL_JUMP || cxp_flow_holding(flow, jump->target) != CXP_NO_INSTRUCTION ||
            !flow->arch->decode(cxp_binary_bytes_at(flow->binary, jump->target), jump->target, &thunk) ||
            !thunk.is_thunk)
            continue;
        jump->control = thunk.control;
        jump->target = 0;
    }
    return flow;
}

static CxpFlow *decode_with_pieces(const Search *search, const CxpInstance *instance)
{
    CxpFlow *flow = see_through_thunks(cxp_findings_decode_host(search->findings, instance));
    g_autoptr(GArray) ranges = cxp_flow_ranges(flow);
    for (uint32_t i = 0, pieces = 0; i < flow->count && flow->is_whole && pieces < MAX_PIECES;) {
        const CxpInstruction *jump = &flow->instructions[i++];
        if (!leads_out(search, flow, jump) || !add_piece(search, instance, flow, jump, ranges))
            continue;
        cxp_flow_free(flow);
        flow =
            see_through_thunks(cxp_flow_new(search->findings->binary, search->findings->arch, ranges, instance->entry));
        pieces++;
        i = 0;
    }
    return flow;
}

/* One copy, and what is known of it as a whole. */
typedef struct Body {
    const CxpInstance *instance;
    CxpFlow *flow;
    bool calls_out, has_indirect_jump, has_unread_switch, has_orphans, calls_itself;
    bool calls_inside; /* to code of its own, whose ret is then no exit */
} Body;

static Body survey(const CxpInstance *instance, CxpFlow *flow)
{
    Body body = {instance, flow, .calls_out = calls(flow, 0), .calls_itself = !cxp_entry_is_in_loop(flow)};
    for (uint32_t i = 0; i < flow->count; i++) {
        bool is_indirect = flow->instructions[i].control == CXP_CONTROL_INDIRECT;
        body.has_indirect_jump |= is_indirect;
        body.has_unread_switch |= is_indirect && cxp_flow_is_switch(flow, i) && cxp_flow_may_leave(flow, i);
        uint32_t target = cxp_flow_at(flow, flow->instructions[i].target);
        body.calls_inside |= flow->instructions[i].control == CXP_CONTROL_CALL && target != CXP_NO_INSTRUCTION &&
                             target != flow->entry && !flow->instructions[target].is_thunk;
        body.has_orphans |= i != flow->entry && cxp_flow_is_root(flow, i) && !flow->instructions[i].is_inert &&
                            flow->instructions[i].control != CXP_CONTROL_TRAP;
    }
    return body;
}

typedef enum Way {
    STAYS,
    RETURNS,
    TAIL_CALLS,
    UNCLEAR,
} Way;

static Way way_of_indirect_jump(const Search *search, const Body *body, uint32_t index)
{
    CxpFrameState frame = frame_at(search, body->flow->instructions[index].addr);
    if (frame == CXP_FRAME_UP || cxp_flow_is_switch(body->flow, index))
        return STAYS;
    /* Code that nothing leads to is a landing pad, a case of a switch, or else the label of a computed goto. */
    bool may_be_goto = body->has_orphans && !body->has_unread_switch && !(body->calls_out && frame == CXP_FRAME_NONE);
    return may_be_goto ? UNCLEAR : TAIL_CALLS;
}

static Way way_of(const Search *search, const Body *body, uint32_t index)
{
    const CxpInstruction *instruction = &body->flow->instructions[index];
    switch (instruction->control) {
    case CXP_CONTROL_RETURN:
        return body->calls_inside ? UNCLEAR : RETURNS;
    case CXP_CONTROL_INDIRECT:
        /* An indirect call has its retpoline beside it. */
        if (instruction->is_thunk && calls(body->flow, instruction->addr))
            return STAYS;
        return way_of_indirect_jump(search, body, index);
    case CXP_CONTROL_JUMP:
    case CXP_CONTROL_BRANCH:
        if (instruction->target == body->instance->entry && body->calls_itself)
            return TAIL_CALLS;
        if (!leads_out(search, body->flow, instruction))
            return STAYS;
        return frame_at(search, instruction->addr) == CXP_FRAME_UP ? UNCLEAR : TAIL_CALLS;
    case CXP_CONTROL_NEXT:
        /* Assembly may run on into the next function. */
        return !instruction->is_inert && cxp_flow_may_leave(body->flow, index) && !body->calls_out ? UNCLEAR : STAYS;
    default:
        return STAYS;
    }
}

/* What stands in the way of probing this exit; NULL if nothing does, and it has been added. */
static const char *add_exit(const Search *search, const Body *body, uint32_t index, Way way)
{
    const CxpInstruction *instruction = &body->flow->instructions[index];
    if (way == UNCLEAR)
        return "it cannot be told whether it leaves by this instruction";
    if (way == TAIL_CALLS && search->needs_result)
        return "it leaves by a tail call, where there is no return value yet";
    if (instruction->control == CXP_CONTROL_BRANCH &&
        (!search->findings->options->tests_flags || instruction->condition == CXP_NO_CONDITION))
        return "it leaves by a conditional tail call, where a probe fires whether or not the call is made";
    if (instruction->probing == CXP_PROBING_UNSAFE)
        return "it leaves by an instruction that cannot be probed";

    CxpSite site =
        cxp_site_meant(way == RETURNS ? CXP_SITE_RETURN : CXP_SITE_TAIL_CALL, body->instance, instruction->addr);
    site.tail_target = instruction->target;
    site.condition = instruction->condition;
    cxp_findings_add(search->findings, body->flow, index, site);
    return NULL;
}

/* A call that grew a split stack is back on the stack of its entry only here. */
static void add_second_return(const Search *search, const CxpInstance *instance, const CxpInstruction *growth)
{
    CxpRange ret = {growth->addr + growth->length - 1, growth->addr + growth->length};
    g_autoptr(CxpFlow) flow = cxp_flow_of_range(search->findings->binary, search->findings->arch, ret);
    if (flow->count)
        cxp_findings_add(search->findings, flow, 0, cxp_site_meant(CXP_SITE_RETURN, instance, ret.start));
}

/* NULL, or the obstacle and its address. */
static const char *add_exits(const Search *search, const CxpInstance *instance, uint64_t *addr)
{
    g_autoptr(CxpFlow) flow = decode_with_pieces(search, instance);
    if (!flow->is_whole || flow->entry == CXP_NO_INSTRUCTION)
        return "not all of its code can be decoded, so its exits are unknown";
    Body body = survey(instance, flow);
    /* Without a call or an indirect jump there is no way to the rest, which may be data among assembly. */
    bool all_is_code = body.calls_out || body.has_indirect_jump;
    cxp_flow_walk(flow, flow->entry, CXP_FORWARD, NULL, NULL);
    for (uint32_t i = 0; i < flow->count; i++) {
        if (flow->instructions[i].grows_stack && search->findings->options->exits_only)
            add_second_return(search, instance, &flow->instructions[i]);
        Way way = all_is_code || i == flow->entry || cxp_flow_was_reached(flow, i) ? way_of(search, &body, i) : STAYS;
        const char *obstacle = way == STAYS ? NULL : add_exit(search, &body, i, way);
        if (obstacle) {
            *addr = flow->instructions[i].addr;
            return obstacle;
        }
    }
    return NULL;
}

static bool has_symbol_with(CxpSymbols *symbols, const char *text)
{
    g_autoptr(GPtrArray) found = cxp_symbols_containing(symbols, text);
    return found->len > 0;
}

static bool is_written_in_c(CxpProgram *program, const CxpInstance *instance)
{
    CxpDwarf *dwarf = NULL;
    if (instance->has_die && cxp_program_dwarf(program, &dwarf, NULL))
        return cxp_raw_language(dwarf, cxp_instance_die(instance)) == CXP_LANGUAGE_C;
    /* A plain symbol may be extern "C", so the whole program must be without a runtime that unwinds. */
    CxpBinary *binary = cxp_program_binary(program);
    CxpSymbols *symbols = cxp_binary_symbols(binary, NULL);
    return symbols && !has_symbol_with(symbols, "_ZN") && !has_symbol_with(symbols, "__gxx_personality") &&
           !has_symbol_with(symbols, "rust_eh_personality") &&
           !g_str_has_prefix(instance->function->linkage ? instance->function->linkage : "", "_Z") &&
           !cxp_elf_file_section(cxp_binary_file(binary), ".gopclntab");
}

static void find_exits(Search *search, const CxpInstance *instance)
{
    CxpFindings *findings = search->findings;
    CxpMiss miss = {.instance = instance, .addr = instance->entry};
    const char *obstacle = add_exits(search, instance, &miss.addr);
    if (!obstacle)
        return;
    if (findings->options->exits_only)
        cxp_findings_miss(findings, miss, "%s", obstacle);
    else if (is_written_in_c(findings->program, instance))
        g_hash_table_add(search->swapped, (void *)instance->function->source_id);
    else
        cxp_findings_miss(findings, miss,
                          "%s. --uretprobe uses the kernel's return probe, which aborts the program if an exception "
                          "passes through the function",
                          obstacle);
}

/* The kernel finds the return address where it is at the entry, and swaps it again at each hit. */
static void add_uretprobe(CxpFindings *findings, const CxpInstance *instance)
{
    g_autoptr(CxpFlow) flow = cxp_findings_decode_host(findings, instance);
    const CxpArch *arch = findings->arch;
    uint64_t return_address =
        CXP_REGISTER_BIT(arch->link_register == CXP_NO_REGISTER ? arch->stack_pointer : arch->link_register);
    guint first = findings->sites->len;
    bool is_placed =
        flow->entry != CXP_NO_INSTRUCTION && !cxp_entry_is_in_loop(flow) &&
        cxp_place(findings, flow, flow->entry, cxp_site_meant(CXP_SITE_URETPROBE, instance, instance->entry));
    if (!is_placed || g_array_index(findings->sites, CxpSite, first).changed_registers & return_address)
        cxp_findings_miss(findings, (CxpMiss){.instance = instance, .addr = instance->entry},
                          "the kernel's return probe needs a first instruction that can be probed and runs once for "
                          "each call");
}

/* One event cannot have both kinds of probe, so a function changes over whole. */
static void change_to_uretprobes(const Search *search)
{
    GArray *sites = search->findings->sites;
    guint kept = 0;
    for (guint i = 0; i < sites->len; i++)
        if (!g_hash_table_contains(search->swapped, g_array_index(sites, CxpSite, i).instance->function->source_id))
            g_array_index(sites, CxpSite, kept++) = g_array_index(sites, CxpSite, i);
    g_array_set_size(sites, kept);
    for (guint i = 0; i < search->matches->instances->len; i++) {
        const CxpInstance *instance = search->matches->instances->pdata[i];
        if (instance->kind != CXP_INSTANCE_INLINED &&
            g_hash_table_contains(search->swapped, instance->function->source_id))
            add_uretprobe(search->findings, instance);
    }
}

void cxp_exits_find(CxpFindings *findings, const CxpMatches *matches, bool needs_result)
{
    g_autoptr(GHashTable) copies = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) swapped = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) inlined = g_hash_table_new(g_str_hash, g_str_equal);
    Search search = {findings, matches, needs_result, copies, swapped};
    for (guint i = 0; i < matches->instances->len; i++) {
        const CxpInstance *instance = matches->instances->pdata[i];
        void *id = (void *)instance->function->source_id;
        if (instance->kind != CXP_INSTANCE_INLINED)
            g_hash_table_insert(copies, id, GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(copies, id)) + 1));
        else if (g_hash_table_add(inlined, id))
            cxp_findings_miss(findings, (CxpMiss){.instance = instance, .addr = instance->entry},
                              "it is inlined into %s, and an inlined copy has no return to probe. --no-inlines takes "
                              "only the calls that were not inlined",
                              instance->host->name);
    }
    for (guint i = 0; i < matches->instances->len; i++) {
        const CxpInstance *instance = matches->instances->pdata[i];
        if (g_hash_table_contains(inlined, instance->function->source_id))
            continue;
        if (findings->options->uretprobe && !findings->options->exits_only)
            g_hash_table_add(swapped, (void *)instance->function->source_id);
        else
            find_exits(&search, instance);
    }
    change_to_uretprobes(&search);
}
