/* Pairing entries with exits, and summing up the times. */
#include "base/range.h"
#include "live/calls.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Plays words such as "+f1": an action, a body, and a stack pointer. Each takes one unit of time, and f is timed.
 * + enters, - returns, > jumps to g, ? jumps to the unknown; "lost" loses a hit, and "fork" goes on in a new process.
 */
static CxxprobeLatency play(const char *script)
{
    CxpTraced traced = {.durations = cxp_durations_new()};
    CxpCalls *calls = cxp_calls_new(false);
    g_autofree CxpLiveRecord *record = g_malloc0(sizeof *record + sizeof(CxpSlot));
    g_auto(GStrv) words = g_strsplit(script, " ", -1);
    for (char **word = words; *word; word++, record->time++) {
        record->lost += g_str_equal(*word, "lost");
        record->space += g_str_equal(*word, "fork");
        char action = **word;
        if (g_ascii_isalpha(action))
            continue;
        ((CxpSlot *)(record + 1))->number = (uint64_t)(*word)[2];
        CxpWatch watch = {action == '+'   ? CXP_WATCH_ENTER
                          : action == '-' ? CXP_WATCH_RETURN
                                          : CXP_WATCH_JUMP,
                          .traced = &traced, .body = (uint32_t)(*word)[1],
                          .next_body = action == '>' ? 'g' : CXP_UNTIMED, .stack_pointer = sizeof *record};
        cxp_calls_take(calls, &watch, record);
        watch.role = CXP_WATCH_CALL;
        if (g_str_has_prefix(*word, "+f"))
            cxp_calls_take(calls, &watch, record);
    }
    cxp_durations_summarise(traced.durations, &traced.shown.latency);
    cxp_durations_free(traced.durations);
    cxp_calls_free(calls);
    return traced.shown.latency;
}

static void only_a_call_s_own_exit_ends_it(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *name, *script;
        uint64_t count, total, tail_calls;
    } rows[] = {
        {"a plain call", "+f1 wait -f1", 1, 2, 0},
        {"recursion", "+f2 +f1 -f1 -f2", 2, 1 + 3, 0},
        {"threads that overlap", "+f1 +f2 -f1 wait -f2", 2, 2 + 3, 0},
        {"an exception, then a call in its place", "+f1 wait +f1 -f1", 1, 1, 0},
        {"an exception that an outer call catches", "+f2 +f1 -f2", 1, 2, 0},
        {"an exit without its entry", "-f1", 0, 0, 0},
        {"another function's exit", "+f1 -g1 -f1", 0, 0, 0},
        {"a tail call", "+f1 >f1 +g1 -g1", 1, 3, 0},
        {"a tail call that throws, then a direct call", "+f1 >f1 +g1 +g1 -g1", 0, 0, 0},
        {"a tail call that never arrives", "+f1 >f1 +f1 -f1", 1, 1, 0},
        {"a tail call to the unknown", "+f1 ?f1 +g1 -g1", 0, 0, 1},
        {"an exit and an entry may have been lost", "+f1 lost -f1", 0, 0, 0},
        {"a child returns from its parent's call", "+f1 fork -f1", 0, 0, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        CxxprobeLatency got = play(rows[i].script);
        if (got.count != rows[i].count || got.total_ns != rows[i].total || got.tail_calls != rows[i].tail_calls)
            fail_msg("%s: %ju calls took %ju", rows[i].name, (uintmax_t)got.count, (uintmax_t)got.total_ns);
    }
}

static int compare_times(const void *left, const void *right)
{
    return cxp_compare(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void assert_near(uint64_t got, uint64_t exact)
{
    assert_in_range(got, exact - exact / 1000, exact + exact / 1000);
}

static void summaries_agree_with_the_sorted_times(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    uint64_t times[300];
    for (size_t count = 1; count <= G_N_ELEMENTS(times); count++) {
        CxpDurations *durations = cxp_durations_new();
        for (size_t i = 0; i < count; i++) {
            times[i] = (uint64_t)g_rand_int(random) << 16 >> g_rand_int_range(random, 0, 49);
            cxp_durations_add(durations, times[i]);
        }
        qsort(times, count, sizeof *times, compare_times);
        CxxprobeLatency latency = {0};
        cxp_durations_summarise(durations, &latency);
        assert_near(latency.median_ns, times[(count - 1) / 2]);
        assert_near(latency.p99_ns, times[count - 1 - count / 100]);
        assert_int_equal(latency.max_ns, times[count - 1]);
        size_t next = 0;
        for (const CxxprobeLatencyBucket *at = latency.buckets; at < latency.buckets + latency.bucket_count; at++)
            for (uint64_t i = 0; i < at->count; i++)
                assert_in_range(times[next++], at->from_ns, at->to_ns - 1);
        assert_int_equal(next, count);
        cxp_durations_free(durations);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_call_s_own_exit_ends_it),
        cmocka_unit_test(summaries_agree_with_the_sorted_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
