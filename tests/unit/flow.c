/* The short cuts of code/flow_firsts.h against plain walks, in this program's own functions. */
#include "code/flow_firsts.h"
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define FUNCTIONS 150
#define MIN_FUNCTION_BYTES 300
#define MAX_TARGETS 6

typedef struct Trial {
    const GArray *targets;
    uint32_t firsts; /* a bit for each target */
    GArray *reached;
} Trial;

static uint32_t bits_of(const Trial *trial, uint32_t index)
{
    uint32_t bits = 0;
    for (guint i = 0; i < trial->targets->len; i++)
        bits |= (uint32_t)(g_array_index(trial->targets, uint32_t, i) == index) << i;
    return bits;
}

static bool stop_at_target(void *data, uint32_t index)
{
    Trial *trial = data;
    trial->firsts |= bits_of(trial, index);
    return !bits_of(trial, index);
}

static bool list_target(void *data, uint32_t index)
{
    const Trial *trial = data;
    for (int times = __builtin_popcount(bits_of(trial, index)); times > 0; times--)
        g_array_append_val(trial->reached, index);
    return true;
}

static void compare_with_walks(CxpFlow *flow, CxpFlowSource source, const GArray *targets)
{
    CxpNeighbours from = source == CXP_FROM_ROOTS ? cxp_flow_roots(flow) : (CxpNeighbours){&flow->entry, 1};
    g_autoptr(GArray) reached = g_array_new(false, false, sizeof(uint32_t));
    Trial plain = {targets, 0, reached}, quick = {targets, 0, NULL};
    cxp_flow_walk_from(flow, from.indexes, from.count, stop_at_target, &plain);
    cxp_flow_walk_from(flow, from.indexes, from.count, list_target, &plain);
    cxp_flow_visit_firsts(flow, source, targets, stop_at_target, &quick);
    assert_int_equal(quick.firsts, plain.firsts);
    g_autoptr(GArray) ordered = cxp_flow_in_walk_order(flow, source, targets);
    assert_int_equal(ordered->len, reached->len);
    for (guint i = 0; i < reached->len; i++)
        assert_int_equal(g_array_index(ordered, uint32_t, i), g_array_index(reached, uint32_t, i));
}

static void try_random_targets(CxpFlow *flow, GRand *random)
{
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(uint32_t));
    while (targets->len < MAX_TARGETS) {
        g_array_append_vals(targets, &(uint32_t){(uint32_t)g_rand_int_range(random, 0, (gint32)flow->count)}, 1);
        compare_with_walks(flow, CXP_FROM_ENTRY, targets);
        compare_with_walks(flow, CXP_FROM_ROOTS, targets);
    }
}

static void the_first_targets_are_those_of_a_whole_walk(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = g_file_read_link("/proc/self/exe", NULL);
    g_autoptr(CxpBinary) binary = cxp_binary_open(path, &(CxxprobeProgramOptions){0}, NULL);
    const CxpArch *arch = cxp_arch_for(cxp_binary_machine(binary), NULL);
    g_autoptr(GPtrArray) symbols = cxp_symbols_containing(cxp_binary_symbols(binary, NULL), NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned tried = 0;
    for (guint i = 0; i < symbols->len && tried < FUNCTIONS; i++) {
        const CxpSymbol *symbol = symbols->pdata[i];
        if (symbol->kind != CXP_SYMBOL_FUNCTION || symbol->size < MIN_FUNCTION_BYTES)
            continue;
        g_autoptr(CxpFlow) flow =
            cxp_flow_of_range(binary, arch, (CxpRange){symbol->addr, symbol->addr + symbol->size});
        for (int round = 0; round < 10; round++)
            try_random_targets(flow, random);
        tried++;
    }
    assert_true(tried > 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_targets_are_those_of_a_whole_walk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
