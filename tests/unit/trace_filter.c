/* Conditions, from their text to their verdict on a hit. */
#include "base/error.h"
#include "live/filter.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define STRING_SIZE 8

/* A value, and what a hit has for it. Its place in the table is the register that it is read from. */
typedef struct Sample {
    const char *name;
    CxpValueKind kind;
    bool is_signed;
    uint8_t size;
    uint64_t bits;
    const char *text;
} Sample;

static const Sample samples[] = {
    {"n", CXP_VALUE_SIGNED, true, 4, 0xdeadbeeffffffffb, NULL}, /* -5, under garbage */
    {"huge", CXP_VALUE_UNSIGNED, false, 8, UINT64_MAX, NULL},
    {"flag", CXP_VALUE_BOOL, false, 1, 1, NULL},
    {"letter", CXP_VALUE_CHAR, true, 1, 0xe9, NULL},
    {"this->rate", CXP_VALUE_FLOAT, false, 4, 0x3dcccccd, NULL}, /* 0.1f */
    {"nan", CXP_VALUE_FLOAT, false, 8, 0x7ff8000000000000, NULL},
    {"colour", CXP_VALUE_ENUM, true, 1, 0xff, NULL},
    {"name", CXP_VALUE_STRING, false, 0, 1, "tea\n"},
    {"cut", CXP_VALUE_STRING, false, 0, 1, "abcdefghijkl"},
    {"null", CXP_VALUE_STRING, false, 0, 0, NULL},
    {"bad", CXP_VALUE_STRING, false, 0, 1, NULL},
};

static const CxpValue *find(void *values, const char *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        if (g_str_equal(samples[i].name, word))
            return (const CxpValue *)values + i;
    return NULL;
}

static CxpLiveRecord *record_for(const CxpPoint *point)
{
    CxpLiveRecord *record = g_malloc0(point->record_size);
    *record = (CxpLiveRecord){.pid = 10, .tid = 11};
    for (guint i = 0; i < point->reads->len; i++) {
        const CxpRead *read = &g_array_index(point->reads, CxpRead, i);
        const Sample *sample = &samples[cxp_formula_step(read->formula, 0).number];
        CxpSlot *slot = (CxpSlot *)cxp_record_slot(record, read->slot);
        slot->number = sample->bits;
        slot->failed = read->kind == CXP_READ_STRING && !sample->text;
        slot->size = sample->text ? (uint32_t)MIN(strlen(sample->text) + 1, read->capacity) : 0;
        if (slot->size)
            memcpy(slot->bytes, sample->text, slot->size);
    }
    return record;
}

/* "true", "false", "unknown", or the error's message. */
static char *verdict_on(const char *text)
{
    g_autoptr(GArray) enumerators = g_array_new(false, false, sizeof(CxpEnumerator));
    g_array_append_vals(enumerators, (CxpEnumerator[]){{(char[]){"Red"}, UINT64_MAX}, {(char[]){"Green"}, 0}}, 2);
    g_autoptr(GPtrArray) formulas = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_formula_free);
    CxpValue values[G_N_ELEMENTS(samples)];
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_ptr_array_add(formulas, cxp_formula_new(CXP_OP_REGISTER, i));
        values[i] = (CxpValue){.kind = samples[i].kind,
                               .is_signed = samples[i].is_signed,
                               .size = samples[i].size,
                               .formula = formulas->pdata[i],
                               .enumerators = samples[i].kind == CXP_VALUE_ENUM ? enumerators : NULL};
    }
    CxpPoint point;
    cxp_point_init(&point);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) condition = cxp_condition_parse(text, &error);
    g_autoptr(CxpHitFilter) filter =
        condition ? cxp_hit_filter_new(condition, (CxpValueFinder){find, values}, &point, STRING_SIZE, &error) : NULL;
    g_autofree CxpLiveRecord *record = record_for(&point);
    cxp_point_clear(&point);
    static const char *const names[] = {"false", "unknown", "true"};
    return g_strdup(filter ? names[cxp_hit_filter_decide(filter, record)] : error->message);
}

static void assert_verdicts(const char *wanted, const char *const *conditions)
{
    for (; *conditions; conditions++) {
        g_autofree char *verdict = verdict_on(*conditions);
        if (!g_str_has_prefix(verdict, wanted))
            fail_msg("%s: %s", *conditions, verdict);
    }
}

#define ASSERT_VERDICTS(wanted, ...) assert_verdicts(wanted, (const char *[]){__VA_ARGS__, NULL})

static void numbers_compare_by_their_values(void **state G_GNUC_UNUSED)
{
    ASSERT_VERDICTS("true", "n == -5", "n<0", " n >= -5.5 ", "-5 == n", "n < huge", "huge == 0xffffffffffffffff",
                    "huge > 18446744073709551614", "n & 1", "flag", "flag == true", "letter == '\\xe9'",
                    "this->rate == 0.1", "this->rate<1e3", "nan != nan", "$pid == 10 && $tid == 11");
    ASSERT_VERDICTS("false", "n > 0", "n & 4", "huge == -1", "!flag", "nan >= 0", "nan < 0", "n == nullptr");
}

static void enumerators_go_by_their_names(void **state G_GNUC_UNUSED)
{
    ASSERT_VERDICTS("true", "colour == Red", "colour == paint::Colour::Red", "colour == 'Red'", "colour < Green");
}

static void strings_compare_by_their_bytes(void **state G_GNUC_UNUSED)
{
    ASSERT_VERDICTS("true", "name == \"tea\\n\"", "name > 'tea'", "name ~ 't?a*'", "name", "name != nullptr",
                    "null == nullptr", "!null", "null != ''");
    ASSERT_VERDICTS("false", "name == 'tea'", "name ~ 'a'", "null == ''", "null ~ '*'");
}

static void a_cut_string_decides_only_what_its_start_can(void **state G_GNUC_UNUSED)
{
    ASSERT_VERDICTS("true", "cut ~ 'abc*'", "cut ~ '*def*'", "cut > 'abcdefgh'", "cut != 'abcdefgh'", "cut < 'b'");
    ASSERT_VERDICTS("false", "cut ~ 'x*'", "cut == 'abc'");
    ASSERT_VERDICTS("unknown", "cut == 'abcdefghijkl'", "cut ~ '*h'", "cut ~ '*x*'", "cut == cut");
}

static void the_unknown_matters_only_where_it_could_change_the_answer(void **state G_GNUC_UNUSED)
{
    ASSERT_VERDICTS("unknown", "bad == 'x'", "!(bad == 'x')", "gone > 1 && flag", "gone || !flag", "n == gone");
    ASSERT_VERDICTS("true", "gone || flag", "flag || flag && !flag", "!(gone && n > 0)");
    ASSERT_VERDICTS("false", "gone && !flag", "(flag || flag) && !flag");
}

static void mistakes_are_refused(void **state G_GNUC_UNUSED)
{
    ASSERT_VERDICTS("The condition", "", "n >", "n = 1", "(n", "n)", "n > 1 1", "name == 'open", "n == 12ab", "n == 09",
                    "n == 18446744073709551616", "n &&", "n + 1 > 2", "n == -", "n == .", "!", "!n == 2", "!!n & 4",
                    "name == '\\");
    ASSERT_VERDICTS("Cannot compare", "name == 1", "n == 'x'", "n ~ 'x'", "name & 1", "name ~ name",
                    "colour == 'Pink'");
    g_autofree char *deep = g_strnfill(CXP_MAX_CONDITION_BYTES, '(');
    g_autofree char *too_long = g_strconcat(deep, "n", NULL);
    ASSERT_VERDICTS("The condition", deep);
    ASSERT_VERDICTS("A condition may have", too_long);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_compare_by_their_values),
        cmocka_unit_test(enumerators_go_by_their_names),
        cmocka_unit_test(strings_compare_by_their_bytes),
        cmocka_unit_test(a_cut_string_decides_only_what_its_start_can),
        cmocka_unit_test(the_unknown_matters_only_where_it_could_change_the_answer),
        cmocka_unit_test(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
