#include "samples/chain.h"

#include "base/memo.h"

struct CxpChain {
    unsigned depth, max_depth;
    bool is_cut, ran_past_copy;
    const CxxprobeStackFrame **frames; /* not a GPtrArray, whose calls would be a tenth of a report's time */
    size_t count, room;
    CxpProcess *unwound; /* while it is being unwound */
    CxpMemo known[2];    /* CxpModuleFrames of sampled addresses, and of return addresses */
};

CxpChain *cxp_chain_new(unsigned max_depth)
{
    CxpChain *self = g_new0(CxpChain, 1);
    self->max_depth = max_depth;
    return self;
}

void cxp_chain_free(CxpChain *self)
{
    if (!self)
        return;
    g_free(self->frames);
    g_free(self);
}

void cxp_chain_start(CxpChain *self)
{
    self->depth = 0;
    self->is_cut = self->ran_past_copy = false;
    self->count = 0;
}

void cxp_chain_add_from(CxpChain *self, CxpModule *module, uint64_t module_addr, bool is_return)
{
    if (self->depth == self->max_depth) {
        self->is_cut = true;
        return;
    }
    self->depth++;
    const void **known = cxp_memo_find(&self->known[is_return], module, module_addr);
    if (!*known)
        *known = cxp_module_frames(module, module_addr, is_return);
    const CxpModuleFrames *found = *known;
    if (self->count + found->count > self->room) {
        self->room = 2 * (self->count + found->count);
        self->frames = g_renew(const CxxprobeStackFrame *, self->frames, self->room);
    }
    for (size_t i = 0; i < found->count; i++)
        self->frames[self->count++] = &found->frames[i];
}

void cxp_chain_add(CxpChain *self, CxpProcess *process, uint64_t addr, bool is_return)
{
    uint64_t module_addr = 0;
    CxpModule *module = cxp_process_locate(process, addr - is_return, &module_addr);
    cxp_chain_add_from(self, module, module_addr + is_return, is_return);
}

static bool add_caller(void *data, uint64_t addr)
{
    CxpChain *self = data;
    cxp_chain_add(self, self->unwound, addr, false);
    return !self->is_cut;
}

void cxp_chain_unwind(CxpChain *self, CxpProcess *process, const CxpUserState *state)
{
    cxp_chain_add(self, process, state->pc, state->has_returned);
    self->unwound = process;
    if (self->is_cut)
        return;
    CxpUnwindEnd end = cxp_unwinder_walk(cxp_process_unwinder(process), state, add_caller, self);
    self->ran_past_copy = end == CXP_UNWIND_PAST_COPY && !self->is_cut;
    self->is_cut |= end != CXP_UNWIND_AT_OUTERMOST;
}

bool cxp_chain_ran_past_copy(const CxpChain *self)
{
    return self->ran_past_copy;
}

CxxprobeStack cxp_chain_stack(const CxpChain *self)
{
    return (CxxprobeStack){self->frames, self->count, self->is_cut};
}
