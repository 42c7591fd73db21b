#include "samples/chain.h"

struct CxpChain {
    unsigned depth, max_depth;
    bool is_cut, ran_past_copy;
    GPtrArray *frames;
    CxpProcess *unwound; /* while it is being unwound */
};

CxpChain *cxp_chain_new(unsigned max_depth)
{
    CxpChain *self = g_new(CxpChain, 1);
    *self = (CxpChain){.max_depth = max_depth, .frames = g_ptr_array_new()};
    return self;
}

void cxp_chain_free(CxpChain *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->frames);
    g_free(self);
}

void cxp_chain_start(CxpChain *self)
{
    self->depth = 0;
    self->is_cut = self->ran_past_copy = false;
    g_ptr_array_set_size(self->frames, 0);
}

void cxp_chain_add_from(CxpChain *self, CxpModule *module, uint64_t module_addr, bool is_return)
{
    if (self->depth == self->max_depth) {
        self->is_cut = true;
        return;
    }
    self->depth++;
    const CxpModuleFrames *found = cxp_module_frames(module, module_addr, is_return);
    for (size_t i = 0; i < found->count; i++)
        g_ptr_array_add(self->frames, (void *)&found->frames[i]);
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
    return (CxxprobeStack){(const CxxprobeStackFrame *const *)self->frames->pdata, self->frames->len, self->is_cut};
}
