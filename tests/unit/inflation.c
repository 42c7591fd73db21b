#include "elf/inflation.h"

#include "base/workers.h"
#include <isa-l/igzip_lib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include <cmocka.h>

#define PLAIN_BYTES ((size_t)9 * 1000 * 1000)
#define PARTS 23

typedef struct Fixture {
    uint8_t *plain, *room;
    CxpBytes packed;
    CxpInflation *inflation;
    atomic_int faults;
} Fixture;

/* Text that refers far back, as DWARF does. */
static uint8_t *make_plain(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint8_t *plain = g_malloc(PLAIN_BYTES);
    for (size_t at = 0; at < PLAIN_BYTES; at += 100) {
        if (at)
            memcpy(plain + at, plain + at - g_rand_int_range(random, 100, (gint32)MIN(at + 1, 30000)), 100);
        else
            memset(plain, 'x', 100);
        plain[at + at / 100 % 100] = (uint8_t)g_rand_int_range(random, 1, 256);
    }
    return plain;
}

static size_t pack(uint8_t *plain, uint8_t *packed, uint32_t compression)
{
    if (compression == ELFCOMPRESS_ZSTD)
        return ZSTD_compress(packed, PLAIN_BYTES, plain, PLAIN_BYTES, 1);
    g_autofree struct isal_zstream *stream = g_new(struct isal_zstream, 1);
    isal_deflate_stateless_init(stream);
    stream->gzip_flag = IGZIP_ZLIB;
    stream->next_in = plain;
    stream->next_out = packed;
    stream->avail_in = stream->avail_out = PLAIN_BYTES;
    assert_int_equal(isal_deflate_stateless(stream), COMP_OK);
    return stream->total_out;
}

static void fixture_init(Fixture *self, uint32_t compression, CxpRetention retention)
{
    /* Shared, so that its pages come back after a drop, as those of a file do. */
    uint8_t *packed = mmap(NULL, PLAIN_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    self->plain = make_plain();
    self->packed = (CxpBytes){packed, pack(self->plain, packed, compression)};
    self->room = mmap(NULL, PLAIN_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    self->inflation = cxp_inflation_new(self->packed, compression, self->room, PLAIN_BYTES);
    self->faults = 0;
    cxp_inflation_retain(self->inflation, retention);
}

static void fixture_clear(Fixture *self)
{
    cxp_inflation_free(self->inflation);
    munmap(self->room, PLAIN_BYTES);
    munmap((void *)self->packed.data, PLAIN_BYTES);
    g_free(self->plain);
}

static bool reads_right(const Fixture *self, size_t start, size_t end)
{
    return cxp_inflation_fill(self->inflation, start, end) &&
           memcmp(self->room + start, self->plain + start, end - start) == 0;
}

static bool use_part(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    Fixture *self = data;
    size_t part = index * 7 % PARTS, start = part * PLAIN_BYTES / PARTS, end = (part + 1) * PLAIN_BYTES / PARTS;
    if (index % 5 == 0)
        cxp_inflation_advance(self->inflation);
    cxp_inflation_pave(self->inflation);
    self->faults += !reads_right(self, start, end);
    if (index % 3)
        cxp_inflation_drop(self->inflation, start, end);
    return true;
}

static void parts_are_right_in_any_order(void **state G_GNUC_UNUSED)
{
    for (uint32_t compression = ELFCOMPRESS_ZLIB; compression <= ELFCOMPRESS_ZSTD; compression++) {
        for (CxpRetention retention = CXP_KEEP_ALL; retention <= CXP_KEEP_WHAT_IS_ASKED; retention++) {
            Fixture fixture;
            fixture_init(&fixture, compression, retention);
            for (int round = 0; round < 2; round++)
                cxp_workers_run(PARTS, use_part, &fixture);
            if (fixture.faults || !reads_right(&fixture, 0, PLAIN_BYTES) || !cxp_inflation_is_whole(fixture.inflation))
                fail_msg("compression %u, retention %u", compression, retention);
            fixture_clear(&fixture);
        }
    }
}

static void only_what_is_asked_is_kept(void **state G_GNUC_UNUSED)
{
    Fixture fixture;
    fixture_init(&fixture, ELFCOMPRESS_ZLIB, CXP_KEEP_WHAT_IS_ASKED);
    assert_true(reads_right(&fixture, PLAIN_BYTES - 10, PLAIN_BYTES));
    assert_int_equal(fixture.room[PLAIN_BYTES / 2], 0);
    assert_true(reads_right(&fixture, PLAIN_BYTES / 2, PLAIN_BYTES / 2 + 1));
    assert_int_equal(fixture.room[0], 0);
    fixture_clear(&fixture);
}

static void damage_in_a_skipped_part_is_found(void **state G_GNUC_UNUSED)
{
    Fixture fixture;
    fixture_init(&fixture, ELFCOMPRESS_ZLIB, CXP_KEEP_WHAT_IS_ASKED);
    ((uint8_t *)fixture.packed.data)[fixture.packed.size / 3] ^= 0x10;
    assert_false(cxp_inflation_fill(fixture.inflation, PLAIN_BYTES - 10, PLAIN_BYTES));
    fixture_clear(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_are_right_in_any_order),
        cmocka_unit_test(only_what_is_asked_is_kept),
        cmocka_unit_test(damage_in_a_skipped_part_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
