/* Putting records in time order. */
#include "samples/order.h"
#include <setjmp.h>

#include <cmocka.h>

#define ROUNDS 20
#define MAX_RECORD_BYTES 60000

typedef struct Stamp {
    uint64_t time, number;
} Stamp;

typedef struct Taken {
    Stamp last;
    uint64_t count;
} Taken;

static void take_all(CxpOrder *order, Taken *taken)
{
    for (CxpBytes record; cxp_order_take(order, &record); taken->count++) {
        Stamp stamp;
        memcpy(&stamp, record.data + record.size - sizeof stamp, sizeof stamp);
        assert_true(stamp.time > taken->last.time ||
                    (stamp.time == taken->last.time && stamp.number > taken->last.number));
        taken->last = stamp;
    }
}

static void put(CxpOrder *order, Stamp stamp, size_t size)
{
    g_autofree uint8_t *record = g_malloc0(size);
    memcpy(record + size - sizeof stamp, &stamp, sizeof stamp);
    cxp_order_put(order, stamp.time, (CxpBytes){record, size});
}

static void records_leave_by_time_and_then_as_they_came(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    CxpOrder *order = cxp_order_new(SIZE_MAX);
    Taken taken = {0};
    uint64_t count = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int left = g_rand_int_range(random, 0, 300); left > 0; left--) {
            Stamp stamp = {(uint64_t)g_rand_int_range(random, 20 * round, 20 * round + 40), ++count};
            put(order, stamp, left % 16 ? sizeof stamp : MAX_RECORD_BYTES);
        }
        cxp_order_end_round(order);
        take_all(order, &taken);
    }
    assert_true(taken.count > count / 2);
    cxp_order_end(order);
    take_all(order, &taken);
    assert_int_equal(taken.count, count);
    cxp_order_free(order);
}

static void without_rounds_it_holds_no_more_than_its_limit(void **state G_GNUC_UNUSED)
{
    const uint64_t most_records = 100;
    CxpOrder *order = cxp_order_new(most_records * MAX_RECORD_BYTES);
    Taken taken = {0};
    for (uint64_t count = 1; count <= 5 * most_records; count++) {
        put(order, (Stamp){count ^ 3, count}, MAX_RECORD_BYTES);
        take_all(order, &taken);
        assert_true(count - taken.count <= most_records);
    }
    cxp_order_free(order);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_leave_by_time_and_then_as_they_came),
        cmocka_unit_test(without_rounds_it_holds_no_more_than_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
